/* A recording's events: their attrs, their ids, and the names that their rows get. */
#include "import/perf/recording.h"
#include "track/event_types.h"

#include <inttypes.h>
#include <linux/perf_event.h>

enum {
	SMALLEST_ATTR_SIZE = 64,
	MAX_EVENTS = 1 << 16,
	/** What kernel.perf_event_max_stack is unless it has been changed. */
	USUAL_MAX_DEPTH = 127,
};

/** Places among the attr's bit-fields. */
enum attr_flag {
	FLAG_INHERIT = 1,
	FLAG_EXCLUDE_USER = 4,
	FLAG_EXCLUDE_KERNEL = 5,
	FLAG_FREQUENCY = 10,
	FLAG_SAMPLE_ID_ALL = 18,
	FLAG_MARK_EXECS = 24,
	FLAG_BUILD_IDS = 34,
};

struct event_id {
	uint64_t id;
	uint32_t event;
};

void perf_data_init_event_ids(struct perf_data *recording)
{
	recording->event_ids = INTERN_OF(struct event_id, id);
}

/** A big-endian compiler fills each byte from its top bit down. */
static bool has_flag(const struct cursor *flags, enum attr_flag flag)
{
	struct cursor at = *flags;
	cursor_skip(&at, flag / 8);
	return cursor_u8(&at) >> (at.big_endian ? 7 - flag % 8 : flag % 8) & 1;
}

static bool is_clock(const struct perf_event *event)
{
	const struct event_type *type = event_type_numbered(event->type, event->config);
	return type && event_type_is_clock(type);
}

/** The cursor gives zeros for the members that an older attr lacks. */
static struct perf_event read_attr(struct cursor attr, bool *marks_execs)
{
	struct perf_event event = { .type = cursor_u32(&attr) };
	struct record_layout *layout = &event.layout;
	layout->big_endian = attr.big_endian;
	cursor_skip(&attr, sizeof(uint32_t));
	event.config = cursor_u64(&attr);
	uint64_t rate = cursor_u64(&attr);
	layout->sample_type = cursor_u64(&attr);
	layout->read_format = cursor_u64(&attr);
	struct cursor flags = cursor_over(cursor_bytes(&attr, sizeof(uint64_t)), attr.big_endian);
	cursor_array(&attr, 3, sizeof(uint64_t)); // Wake-ups, breakpoints and further configs.
	layout->branch_sample_type = cursor_u64(&attr);
	layout->sample_regs_user = cursor_u64(&attr);
	cursor_array(&attr, 5, sizeof(uint32_t)); // From the stack's size to the trace's watermark.
	event.max_depth = cursor_u16(&attr) ?: USUAL_MAX_DEPTH;

	layout->sample_id_all = has_flag(&flags, FLAG_SAMPLE_ID_ALL);
	layout->asks_for_build_ids = has_flag(&flags, FLAG_BUILD_IDS);
	event.inherited = has_flag(&flags, FLAG_INHERIT);
	*marks_execs |= has_flag(&flags, FLAG_MARK_EXECS);
	event.excluded = (has_flag(&flags, FLAG_EXCLUDE_USER) ? OPA_MODE_USER : 0) |
			 (has_flag(&flags, FLAG_EXCLUDE_KERNEL) ? OPA_MODE_KERNEL : 0);
	*(has_flag(&flags, FLAG_FREQUENCY) ? &event.frequency : &layout->fixed_period) = rate;
	// The kernel turns a clock's frequency into a period, once.
	if (event.frequency && is_clock(&event))
		layout->fixed_period = NANOSECONDS_PER_SECOND / event.frequency;
	return event;
}

struct opa_error *perf_data_add_event(struct perf_data *recording, struct opa_bytes attr,
				      struct opa_bytes ids)
{
	if (attr.size < SMALLEST_ATTR_SIZE)
		return error_new(OPA_ERROR_CORRUPT,
				 "%s is damaged: an event's description has %zu bytes",
				 recording->name, attr.size);
	if (recording->events.count == MAX_EVENTS)
		return error_new(OPA_ERROR_LIMIT, "%s has events past the limit of %d",
				 recording->name, MAX_EVENTS);
	struct event_id id = { .event = (uint32_t)recording->events.count };
	struct perf_event event =
		read_attr(perf_data_cursor(recording, attr), &recording->marks_execs);
	recording->copies_stacks |= (event.layout.sample_type & PERF_SAMPLE_STACK_USER) != 0;
	TRY(vector_push(&recording->events, event));
	for (struct cursor list = perf_data_cursor(recording, ids); list.left >= sizeof(id.id);) {
		uint32_t index;
		id.id = cursor_u64(&list);
		TRY(intern_add(&recording->event_ids, &id, &index));
	}
	return NULL;
}

struct perf_event *perf_data_find_event(const struct perf_data *recording, uint64_t id)
{
	uint32_t index = intern_find(&recording->event_ids, &id);
	if (!index)
		return NULL;
	const struct event_id *found = intern_row(&recording->event_ids, index);
	return &recording->events.items[found->event];
}

/** Drops a last ":ppp" or "/u". The row has the modes, and the rest does not change what counts. */
static struct opa_bytes without_modifiers(const struct perf_event *event, struct opa_bytes name)
{
	size_t end = name.size;
	while (end && strchr("ukhIGHpPSDWebR", name.data[end - 1]))
		end--;
	if (end && name.data[end - 1] == '/')
		return bytes_at(name.data, end);
	if (end < 2 || name.data[end - 1] != ':')
		return name;
	// A tracepoint's own name has a colon.
	bool has_another = memchr(name.data, ':', end - 1);
	return event->type != PERF_TYPE_TRACEPOINT || has_another ? bytes_at(name.data, end - 1)
								  : name;
}

static struct opa_error *invent_name(struct arena *arena, const struct perf_event *event,
				     struct opa_bytes *ret)
{
	if (event->type == PERF_TYPE_SOFTWARE && event->config == PERF_COUNT_SW_DUMMY)
		return arena_format(arena, ret, "dummy");
	if (event->type == PERF_TYPE_RAW)
		return arena_format(arena, ret, "r%" PRIx64, event->config);
	return arena_format(arena, ret, "type%" PRIu32 "/config=0x%" PRIx64 "/", event->type,
			    event->config);
}

/** Generic events get operf's names for them, unless the user chose another. */
static struct opa_error *choose_type(struct arena *arena, const struct perf_event *event,
				     struct event_type *ret)
{
	const struct event_type *generic = event_type_numbered(event->type, event->config);
	*ret = generic ? *generic : (struct event_type){ NULL, NULL, event->type, event->config };
	struct opa_bytes name = without_modifiers(event, event->name);
	struct cursor terms = cursor_over(name, false);
	if (generic && (!name.size || event_type_named(cursor_until(&terms, '/')) == generic))
		return NULL;

	if (!name.size) {
		TRY(invent_name(arena, event, &name));
	} else if (bytes_end_with(name, "/")) {
		// On a hybrid CPU, "cpu_core/cycles:ppp/".
		name = without_modifiers(event, bytes_at(name.data, name.size - 1));
		TRY(arena_format(arena, &name, "%.*s/", BYTES_FORMAT(name)));
	} else {
		TRY(arena_copy(arena, name, &name));
	}
	ret->name = name.data;
	return NULL;
}

/** Reports add up events of one name and mode, which here would count the same work twice. */
static struct opa_error *make_name_unique(struct perf_data *recording, struct arena *arena,
					  const struct opa_event *row, struct event_type *type)
{
	struct opa_bytes text;
	uint32_t index, before = recording->event_names.entries.count;
	TRY(arena_format(arena, &text, "%u %s", row->excluded, type->name));
	TRY(string_pool_add(&recording->event_names, text, &index));
	if (index > before)
		return NULL;
	TRY(arena_format(arena, &text, "%s#%u", type->name, row->position + 1));
	type->name = text.data;
	return NULL;
}

static struct opa_error *add_row(struct perf_data *recording, struct opa_profile *profile,
				 opa_index run, uint32_t position)
{
	struct perf_event *event = &recording->events.items[position];
	struct opa_event row = {
		.period = event->layout.fixed_period,
		.frequency = event->frequency,
		.position = position,
		.excluded = event->excluded,
	};
	AUTO(arena_deinit) struct arena arena = { 0 };
	struct event_type type;
	TRY(choose_type(&arena, event, &type));
	TRY(make_name_unique(recording, &arena, &row, &type));
	TRY(event_type_describe(profile, &type, &row));
	if (event->type == PERF_TYPE_RAW || event->type >= PERF_TYPE_MAX)
		row.scope = opa_runs(profile)[run].cpu_type ?: opa_runs(profile)[run].architecture;
	if (!row.period && !(event->layout.sample_type & (PERF_SAMPLE_PERIOD | PERF_SAMPLE_READ)))
		row.weight_name = row.weight_unit = 0;
	return opa_add_event(profile, &row, &event->row);
}

struct opa_error *perf_data_add_event_rows(struct perf_data *recording, struct opa_profile *profile,
					   opa_index run)
{
	size_t first = recording->events.count;
	while (first && !recording->events.items[first - 1].row)
		first--;
	for (size_t i = first; i < recording->events.count; i++)
		TRY(add_row(recording, profile, run, (uint32_t)i));
	return NULL;
}
