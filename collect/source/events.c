#include "collect/source/events.h"

#include "collect/source/native_events.h"
#include "common/cursor.h"
#include "common/program.h"
#include "format/wall_clock.h"

#include <ctype.h>
#include <linux/perf_event.h>
#include <sys/param.h>

#define PRECISION_PREFIX "precise="

enum {
	BOTH_MODES = OPA_MODE_KERNEL | OPA_MODE_USER,
	SUGGESTIONS = 3,
	MAX_COMPARED = 64,
};

void event_list_deinit(struct event_list *events)
{
	free(events->requests.items);
	arena_deinit(&events->names);
	*events = (struct event_list){ 0 };
}

bool event_is_hardware(const struct event_request *event)
{
	return event->type.perf_type != PERF_TYPE_SOFTWARE;
}

bool event_is_wall_clock(const struct event_request *event)
{
	return strcmp(event->type.name, WALL_CLOCK_NAME) == 0;
}

const struct event_request *events_find_wall_clock(const struct event_list *events)
{
	for (size_t i = 0; i < events->requests.count; i++)
		if (event_is_wall_clock(&events->requests.items[i]))
			return &events->requests.items[i];
	return NULL;
}

uint64_t event_fixed_period(const struct event_request *event)
{
	if (event->period || !event_type_is_clock(&event->type))
		return event->period;
	return NANOSECONDS_PER_SECOND / event->frequency;
}

/** The names nearest to a misspelt one, the nearest first. */
struct suggestions {
	struct opa_bytes wanted;
	const char *names[SUGGESTIONS + 1];
	size_t distances[SUGGESTIONS + 1];
	size_t count;
};

static size_t edit_distance(struct opa_bytes a, const char *b)
{
	size_t row[MAX_COMPARED + 1], size = MIN(a.size, (size_t)MAX_COMPARED);
	for (size_t i = 0; i <= size; i++)
		row[i] = i;
	for (; *b; b++) {
		size_t diagonal = row[0]++;
		for (size_t i = 1; i <= size; i++) {
			size_t replaced = diagonal +
					  (tolower((uint8_t)a.data[i - 1]) != tolower((uint8_t)*b));
			diagonal = row[i];
			row[i] = MIN(replaced, MIN(row[i], row[i - 1]) + 1);
		}
	}
	return row[size];
}

static void consider(struct suggestions *nearest, const char *name)
{
	size_t distance = edit_distance(nearest->wanted, name), at = nearest->count;
	for (; at > 0 && nearest->distances[at - 1] > distance; at--) {
		nearest->names[at] = nearest->names[at - 1];
		nearest->distances[at] = nearest->distances[at - 1];
	}
	nearest->names[at] = name;
	nearest->distances[at] = distance;
	nearest->count = MIN(nearest->count + 1, (size_t)SUGGESTIONS);
}

static struct opa_error *no_such_event(struct opa_bytes name)
{
	struct suggestions nearest = { .wanted = name };
	for (const struct event_type *type = event_types; type->name; type++)
		consider(&nearest, type->name);
	for (struct native_event event = { 0 }; native_next_event(&event);)
		consider(&nearest, event.name);
	return error_new(
		OPA_ERROR_USAGE,
		"there is no such event; the nearest are %s, %s and %s, and ophelp lists them all",
		nearest.names[0], nearest.names[1], nearest.names[2]);
}

/** An event as it was written. */
struct spelling {
	struct opa_bytes name; ///< With libpfm4's attributes, if it has any.
	struct opa_bytes mask;
};

static struct opa_error *parse_oprofile_fields(struct cursor fields, struct spelling *spelling,
					       struct event_request *event)
{
	uint64_t kernel = 1, user = 1;
	TRY(option_number(cursor_until(&fields, ':'), 1, INT64_MAX, &event->period));
	spelling->mask = cursor_until(&fields, ':');
	if (fields.left)
		TRY(option_number(cursor_until(&fields, ':'), 0, 1, &kernel));
	if (fields.left)
		TRY(option_number(cursor_rest(&fields), 0, 1, &user));
	event->excluded |= (kernel ? 0 : OPA_MODE_KERNEL) | (user ? 0 : OPA_MODE_USER);
	if (!spelling->mask.size || !isdigit((uint8_t)spelling->mask.data[0]))
		return NULL;
	TRY(option_number(spelling->mask, 0, UINT32_MAX, &event->mask));
	spelling->mask.size = 0;
	return NULL;
}

static size_t count_of(struct opa_bytes text, const char *letters)
{
	size_t count = 0;
	for (size_t i = 0; i < text.size; i++)
		count += strchr(letters, text.data[i]) != NULL;
	return count;
}

/** Gives what follows the last colon of @p text, or nothing if it has none. */
static struct opa_bytes last_field(struct opa_bytes text)
{
	const char *colon = text.size ? memrchr(text.data, ':', text.size) : NULL;
	return colon ? bytes_at(colon + 1, text.size - (size_t)(colon + 1 - text.data))
		     : bytes_at(NULL, 0);
}

static struct opa_error *set_precision(struct event_request *event, uint64_t least, uint64_t most)
{
	if (event->has_precision)
		return error_new(OPA_ERROR_USAGE, "it has more than one precision");
	if (least > MAX_PRECISION)
		return error_new(OPA_ERROR_USAGE, "the highest precision is ppp");
	event->precision = (struct precision_range){ (unsigned)least, (unsigned)most };
	event->has_precision = true;
	return NULL;
}

/** Adds the modes that @p field asks for to @p modes. */
static struct opa_error *apply_modifiers(struct opa_bytes field, struct event_request *event,
					 unsigned *modes)
{
	if (bytes_start_with(field, PRECISION_PREFIX)) {
		struct cursor number = cursor_over(field, false);
		uint64_t level;
		cursor_skip(&number, strlen(PRECISION_PREFIX));
		TRY(option_number(cursor_rest(&number), 0, MAX_PRECISION, &level));
		return set_precision(event, level, level);
	}
	*modes |= count_of(field, "u") ? OPA_MODE_USER : 0;
	*modes |= count_of(field, "k") ? OPA_MODE_KERNEL : 0;
	if (count_of(field, "h") && *modes != BOTH_MODES)
		return error_new(OPA_ERROR_USAGE,
				 "a hypervisor is sampled only with everything else; write ukh");
	size_t level = count_of(field, "p");
	if (count_of(field, "P"))
		return set_precision(event, level, MAX_PRECISION);
	return level ? set_precision(event, level, level) : NULL;
}

/** Takes the fields of modifiers off the end of @p text. H, for the host alone, is the default. */
static struct opa_error *take_modifiers(struct opa_bytes *text, struct event_request *event)
{
	unsigned modes = 0;
	for (struct opa_bytes field; (field = last_field(*text)).size;) {
		if (count_of(field, "ukhpPH") != field.size &&
		    !bytes_start_with(field, PRECISION_PREFIX))
			break;
		TRY(apply_modifiers(field, event, &modes));
		text->size -= field.size + 1;
	}
	event->excluded = modes ? BOTH_MODES & ~modes : 0;
	return NULL;
}

/** The name ends at a field that starts with a digit, or at the modifiers. */
static struct opa_error *split_event(struct opa_bytes text, struct spelling *spelling,
				     struct event_request *event)
{
	TRY(take_modifiers(&text, event));
	struct cursor fields = cursor_over(text, false);
	*spelling = (struct spelling){ .name = cursor_until(&fields, ':') };
	while (fields.left) {
		if (isdigit((uint8_t)*fields.next))
			return parse_oprofile_fields(fields, spelling, event);
		spelling->name.size += 1 + cursor_until(&fields, ':').size;
	}
	return NULL;
}

static bool parse_raw_code(struct opa_bytes name, uint64_t *ret)
{
	return bytes_start_with(name, "r") &&
	       parse_number(bytes_at(name.data + 1, name.size - 1), 16, ret);
}

/** Only libpfm4's events have attributes, so after any other name they were meant as modifiers. */
static bool has_unknown_modifier(struct opa_bytes name)
{
	struct cursor fields = cursor_over(name, false);
	struct opa_bytes first = cursor_until(&fields, ':');
	return fields.left && (event_type_named(first) || parse_raw_code(first, &(uint64_t){ 0 }));
}

static struct opa_error *identify(struct arena *names, struct spelling spelling,
				  struct event_request *event)
{
	bool has_mask = event->mask || spelling.mask.size;
	const struct event_type *generic = event_type_named(spelling.name);
	if (generic && !has_mask) {
		event->type = *generic;
		return NULL;
	}

	struct opa_bytes name;
	TRY(arena_format(names, &name, "%.*s%s%.*s", BYTES_FORMAT(spelling.name),
			 spelling.mask.size ? ":" : "", BYTES_FORMAT(spelling.mask)));
	event->type = (struct event_type){ name.data, "Raw event code", PERF_TYPE_RAW, 0 };
	event->is_native = true;
	if (!has_mask && parse_raw_code(name, &event->type.perf_config))
		return NULL;

	bool found;
	TRY(native_encode(event, &found));
	if (!found && generic)
		return error_new(OPA_ERROR_USAGE, "this event has no unit mask");
	if (!found && has_unknown_modifier(spelling.name))
		return error_new(OPA_ERROR_USAGE,
				 "the modifiers are u, k, h, H, p, pp, ppp, P and precise=N");
	return found ? NULL : no_such_event(spelling.name);
}

static struct opa_error *parse_event(struct opa_bytes text, struct event_list *events)
{
	struct event_request event = { 0 };
	struct spelling spelling;
	TRY(split_event(text, &spelling, &event));
	TRY(identify(&events->names, spelling, &event));
	if (event.excluded == BOTH_MODES)
		return error_new(OPA_ERROR_USAGE, "it leaves out both the kernel and user code");
	if (event_is_wall_clock(&event) && event.excluded == OPA_MODE_USER)
		return error_new(OPA_ERROR_USAGE,
				 "it is all of a thread's time, so it has user code");
	if (event_type_is_clock(&event.type) && event.period &&
	    event.period < SHORTEST_CLOCK_PERIOD)
		return error_new(OPA_ERROR_USAGE, "a clock's count is in nanoseconds, from %d up",
				 SHORTEST_CLOCK_PERIOD);

	// Reports add up the samples of one event, so these would count the same work twice.
	for (size_t i = 0; i < events->requests.count; i++) {
		const struct event_request *other = &events->requests.items[i];
		if (strcmp(other->type.name, event.type.name) == 0 && other->mask == event.mask &&
		    (other->excluded | event.excluded) != BOTH_MODES)
			return error_new(OPA_ERROR_USAGE, "this event is given twice");
	}
	return vector_push(&events->requests, event);
}

struct opa_error *events_parse(const char *list, struct event_list *events)
{
	struct cursor cursor = cursor_over(bytes_of(list), false);
	do {
		struct opa_bytes text = cursor_until(&cursor, ',');
		struct opa_error *error = parse_event(text, events);
		if (error)
			return error_prefix(error, "'%.*s'", BYTES_FORMAT(text));
	} while (cursor.left);
	return NULL;
}

struct opa_error *events_complete(struct event_list *events, uint64_t frequency)
{
	if (!events->requests.count)
		TRY(vector_push(&events->requests, (struct event_request){ .type = *event_types,
									   .is_default = true }));
	size_t counters = 0;
	for (size_t i = 0; i < events->requests.count; i++)
		counters += event_is_hardware(&events->requests.items[i]);
	for (size_t i = 0; i < events->requests.count; i++) {
		struct event_request *event = &events->requests.items[i];
		uint64_t usual =
			event_is_wall_clock(event) ? WALL_CLOCK_FREQUENCY : DEFAULT_FREQUENCY;
		if (!event->period)
			event->frequency = frequency ?: usual;
		// Intel's cores have one counter for the highest precision, which several would
		// share.
		if (event_is_hardware(event) && !event->has_precision)
			event->precision.most = counters > 1 ? MAX_PRECISION - 1 : MAX_PRECISION;
	}
	return NULL;
}

struct opa_error *event_add_row(struct opa_profile *profile, opa_index run,
				const struct event_request *event, uint32_t position,
				opa_index *ret)
{
	struct wall_clock rows;
	if (event_is_wall_clock(event)) {
		TRY(wall_clock_add(profile, position, &rows));
		*ret = rows.event;
		return NULL;
	}
	struct opa_event row = {
		.mask = event->mask,
		.period = event_fixed_period(event),
		.frequency = event->frequency,
		.position = position,
		.excluded = event->excluded,
		.scope = event->is_native ? opa_runs(profile)[run].cpu_type : 0,
	};
	TRY(event_type_describe(profile, &event->type, &row));
	return opa_add_event(profile, &row, ret);
}
