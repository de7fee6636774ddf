#include "import/perf_script/header.h"

#include "format/provenance.h"
#include "format/wall_clock.h"
#include "track/event_types.h"

#include <linux/perf_event.h>

#define MODIFIERS "ukhIGHpPSDWebR"

enum {
	MAX_EVENTS = 1 << 16,
};

/** How often an event was sampled. One of the two is set, or neither. */
struct event_rate {
	uint32_t spelling;

	uint64_t period, frequency;
};

/** Spellings that differ only in the type of core, or in precision, share a position. */
struct event_position {
	opa_text name;
	uint32_t excluded;
};

struct script_header script_header_for(struct opa_profile *profile)
{
	return (struct script_header){
		.profile = profile,
		.exported = INTERN_OF_NUMBERS,
		.rates = INTERN_OF(struct event_rate, spelling),
		.events = INTERN_OF(struct script_event, has_period),
		.positions = INTERN_OF(struct event_position, excluded),
	};
}

void script_header_deinit(struct script_header *header)
{
	string_pool_deinit(&header->spellings);
	intern_deinit(&header->exported);
	intern_deinit(&header->rates);
	intern_deinit(&header->events);
	intern_deinit(&header->positions);
}

static struct opa_error *add_spelling(struct script_header *header, struct opa_bytes name,
				      uint32_t *ret)
{
	TRY(string_pool_add(&header->spellings, name, ret));
	return *ret <= MAX_EVENTS ? NULL
				  : error_new(OPA_ERROR_LIMIT,
					      "its events are past the limit of %d", MAX_EVENTS);
}

/** The value after @p key in a list such as "name = cpu/a=1,b=2/, type = 4"; empty if it has none.
 */
static struct opa_bytes attribute(struct opa_bytes list, const char *key)
{
	const char *found = memmem(list.data, list.size, key, strlen(key));
	if (!found)
		return bytes_of("");
	const char *start = found + strlen(key), *end = list.data + list.size;
	const char *comma = memmem(start, (size_t)(end - start), ", ", 2);
	return bytes_at(start, (size_t)((comma ?: end) - start));
}

static struct opa_error *take_event(struct script_header *header, struct opa_bytes list)
{
	struct opa_bytes name = attribute(list, "name = ");
	// It only carries the records of mappings and tasks.
	if (bytes_start_with(name, "dummy"))
		return NULL;
	struct event_rate rate = { 0 };
	TRY(add_spelling(header, name, &rate.spelling));
	uint64_t number;
	if (parse_number(attribute(list, "sample_freq } = "), 10, &number) && number <= INT64_MAX)
		*(attribute(list, ", freq = ").size ? &rate.frequency : &rate.period) = number;
	header->listed_event = rate.spelling;
	return intern_add(&header->rates, &rate, &(uint32_t){ 0 });
}

/** perf does not quote the arguments, so each word counts as one. */
static struct opa_error *take_command(struct script_header *header, struct opa_bytes line)
{
	AUTO_FREE char_vector command = { 0 };
	for (struct cursor words = cursor_over(line, false); words.left;) {
		struct opa_bytes word = cursor_field(&words);
		TRY(vector_append(&command, word.data, word.size));
		TRY(vector_push(&command, '\0'));
	}
	return opa_text_add(header->profile, bytes_at(command.items, command.count),
			    &header->run.command);
}

struct opa_error *script_header_take(struct script_header *header, struct opa_bytes comment)
{
	if (bytes_start_with(comment, "# Samples: "))
		return error_new(OPA_ERROR_UNSUPPORTED,
				 "it is a report; name the recording that it was made from");
	if (bytes_start_with(comment, PROVENANCE_PREFIX)) {
		opa_index run;
		TRY(provenance_read(header->profile, comment, &run));
		return run ? intern_add(&header->exported, &run, &(uint32_t){ 0 }) : NULL;
	}
	struct cursor cursor = cursor_over(comment, false);
	cursor_skip(&cursor, 1);
	struct opa_bytes key = bytes_trim(cursor_until(&cursor, ':'));
	struct opa_bytes value = bytes_trim(cursor_rest(&cursor));
	if (bytes_are(key, "event"))
		return take_event(header, value);
	if (bytes_are(key, "cmdline") && value.size < OPA_MAX_TEXT_SIZE)
		return take_command(header, value);
	struct opa_run *run = &header->run;
	if (bytes_are(key, START_CLOCK_KEY))
		header->has_start_clock = parse_number(value, 10, &run->start_clock);
	uint64_t count;
	if (bytes_are(key, "nrcpus online") && parse_number(value, 10, &count) &&
	    count <= UINT32_MAX)
		run->cpu_count = (uint32_t)count;
	opa_text *text = bytes_are(key, "hostname")	? &run->host
			 : bytes_are(key, "os release") ? &run->kernel
			 : bytes_are(key, "arch")	? &run->architecture
			 : bytes_are(key, "cpudesc")	? &run->cpu_model
							: NULL;
	return text ? opa_text_add(header->profile, value, text) : NULL;
}

/** Takes off a last ":ppp", or the "u" of "/u", and adds the modes that it names to @p modes. */
static struct opa_bytes without_modifiers(struct opa_bytes name, unsigned *modes)
{
	size_t end = name.size;
	unsigned named = 0;
	for (; end && name.data[end - 1] && strchr(MODIFIERS, name.data[end - 1]); end--)
		named |= name.data[end - 1] == 'u'   ? OPA_MODE_USER
			 : name.data[end - 1] == 'k' ? OPA_MODE_KERNEL
						     : 0;
	if (end < 2 || (name.data[end - 1] != ':' && name.data[end - 1] != '/'))
		return name;
	*modes |= named;
	return bytes_at(name.data, end - (name.data[end - 1] == ':'));
}

/** "cycles/period=9/", and a hybrid CPU's "cpu_core/cycles:u/", are both "cycles". */
static const struct event_type *generic_type(struct opa_bytes name, unsigned *modes)
{
	struct cursor parts = cursor_over(name, false);
	struct opa_bytes first = cursor_until(&parts, '/');
	if (bytes_are(first, "cpu") || bytes_start_with(first, "cpu_") ||
	    bytes_start_with(first, "armv") || bytes_start_with(first, "apple_")) {
		struct cursor terms = cursor_over(cursor_until(&parts, '/'), false);
		first = without_modifiers(cursor_until(&terms, ','), modes);
	}
	return event_type_named(first);
}

static struct opa_error *add_event_row(struct script_header *header, struct script_event *event)
{
	struct opa_bytes spelling = string_pool_get(&header->spellings, event->spelling);
	unsigned modes = 0;
	AUTO(arena_deinit) struct arena arena = { 0 };
	struct opa_bytes name;
	TRY(arena_copy(&arena, without_modifiers(spelling, &modes), &name));
	const struct event_type *generic = generic_type(name, &modes);
	struct event_type type = { name.size ? name.data : "samples", .perf_type = PERF_TYPE_MAX };
	if (generic)
		type = *generic;

	struct opa_event row = { .excluded =
					 modes ? (OPA_MODE_USER | OPA_MODE_KERNEL) & ~modes : 0 };
	uint32_t listed = intern_find(&header->rates, &event->spelling);
	if (listed) {
		const struct event_rate *rate = intern_row(&header->rates, listed);
		row.frequency = rate->frequency;
		row.period = rate->period;
	}
	// The kernel turns a clock's frequency into a period, once.
	if (row.frequency && event_type_is_clock(&type))
		row.period = NANOSECONDS_PER_SECOND / row.frequency;
	event->period = (int64_t)row.period;
	TRY(event_type_describe(header->profile, &type, &row));
	if (bytes_are(name, WALL_CLOCK_NAME))
		row.count_name = row.count_unit = 0;
	if (!name.size || bytes_are(name, "samples"))
		TRY(profile_add_string(header->profile, "period", &row.weight_name));
	if (!event->has_period && !row.period) {
		row.weight_name = row.weight_unit = 0;
		bool is_tracepoint = !generic && memchr(name.data, ':', name.size);
		header->lacks_periods |= name.size && !is_tracepoint && !event_type_is_clock(&type);
	}
	TRY(intern_add(&header->positions, &(struct event_position){ row.name, row.excluded },
		       &row.position));
	row.position--;
	return opa_add_event(header->profile, &row, &event->row);
}

struct opa_error *script_header_event(struct script_header *header,
				      const struct script_heading *heading,
				      struct script_event *ret)
{
	struct script_event key = { .has_period = (heading->fields & FIELD_PERIOD) != 0 };
	if (header->last.row && header->last.has_period == key.has_period &&
	    bytes_equal(heading->event,
			string_pool_get(&header->spellings, header->last.spelling))) {
		*ret = header->last;
		return NULL;
	}
	TRY(add_spelling(header, heading->event, &key.spelling));
	if (!key.spelling && header->rates.count == 1)
		key.spelling = header->listed_event;
	header->lacks_events |= !key.spelling && header->rates.count > 1;
	struct script_event *event;
	TRY(intern_get(&header->events, &key, &event));
	if (!event->row)
		TRY(add_event_row(header, event));
	*ret = header->last = *event;
	return NULL;
}

struct opa_error *script_header_add_caveats(const struct script_header *header, opa_index run)
{
	static const struct caveat no_periods = {
		.kind = "no-periods",
		.cause =
			"the text has no periods, so samples count the same although they may not weigh the same",
		.cure = "print it with 'perf script -F +period'",
	};
	static const struct caveat no_events = {
		.kind = "mixed-events",
		.cause =
			"the text does not say which of several events caused each sample, so they are added up",
		.cure = "print it with 'perf script -F +event'",
	};
	if (header->lacks_periods)
		TRY(profile_add_caveat(header->profile, run, 0, &no_periods));
	return header->lacks_events ? profile_add_caveat(header->profile, run, 0, &no_events)
				    : NULL;
}
