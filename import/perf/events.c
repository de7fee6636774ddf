/* A recording's events: their attrs, their ids, and the decoding of their records. */
#include "import/perf/recording.h"
#include "track/event_types.h"

#include <linux/perf_event.h>
#include <time.h>

enum {
	SMALLEST_ATTR_SIZE = 64,
	MAX_EVENTS = 1 << 16,
	/** What kernel.perf_event_max_stack is unless it has been changed. */
	USUAL_MAX_DEPTH = 127,
	CONFIG_BPF_OUTPUT = 10,
};

/** The period of a counter that simpleperf only reads with another event's samples. */
#define NEVER_SAMPLED (UINT64_C(1) << 62)

/** Places among the attr's bit-fields. */
enum attr_flag {
	FLAG_INHERIT = 1,
	FLAG_EXCLUDE_USER = 4,
	FLAG_EXCLUDE_KERNEL = 5,
	FLAG_FREQUENCY = 10,
	FLAG_SAMPLE_ID_ALL = 18,
	FLAG_MARK_EXECS = 24,
	FLAG_SWITCHES = 26,
	FLAG_BUILD_IDS = 34,
	FLAG_DEFER_CALLERS = 38,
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
	cursor_skip(&attr, sizeof(uint32_t)); // The stack's size.
	event.has_monotonic_times = cursor_u32(&attr) == CLOCK_MONOTONIC;
	cursor_array(&attr, 3, sizeof(uint32_t)); // More registers, and the trace's watermark.
	event.max_depth = cursor_u16(&attr) ?: USUAL_MAX_DEPTH;

	layout->sample_id_all = has_flag(&flags, FLAG_SAMPLE_ID_ALL);
	layout->asks_for_build_ids = has_flag(&flags, FLAG_BUILD_IDS);
	event.inherited = has_flag(&flags, FLAG_INHERIT);
	event.records_switches = has_flag(&flags, FLAG_SWITCHES);
	event.defers_callers = has_flag(&flags, FLAG_DEFER_CALLERS);
	*marks_execs |= has_flag(&flags, FLAG_MARK_EXECS);
	event.excluded = (has_flag(&flags, FLAG_EXCLUDE_USER) ? OPA_MODE_USER : 0) |
			 (has_flag(&flags, FLAG_EXCLUDE_KERNEL) ? OPA_MODE_KERNEL : 0);
	*(has_flag(&flags, FLAG_FREQUENCY) ? &event.frequency : &layout->fixed_period) = rate;
	if (layout->fixed_period == NEVER_SAMPLED)
		layout->fixed_period = 0;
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
	uint32_t position = (uint32_t)recording->events.count;
	struct perf_event event =
		read_attr(perf_data_cursor(recording, attr), &recording->marks_execs);
	recording->copies_stacks |= (event.layout.sample_type & PERF_SAMPLE_STACK_USER) != 0;
	TRY(vector_push(&recording->events, event));
	for (struct cursor list = perf_data_cursor(recording, ids); list.left >= sizeof(uint64_t);)
		TRY(perf_data_add_event_id(recording, position, cursor_u64(&list)));
	return NULL;
}

struct opa_error *perf_data_add_event_id(struct perf_data *recording, uint32_t position,
					 uint64_t id)
{
	uint32_t index;
	return intern_add(&recording->event_ids, &(struct event_id){ id, position }, &index);
}

struct perf_event *perf_data_find_event(const struct perf_data *recording, uint64_t id)
{
	uint32_t index = intern_find(&recording->event_ids, &id);
	if (!index)
		return NULL;
	const struct event_id *found = intern_row(&recording->event_ids, index);
	return &recording->events.items[found->event];
}

bool perf_event_is_off_cpu(const struct perf_event *event)
{
	return event->type == PERF_TYPE_SOFTWARE && event->config == CONFIG_BPF_OUTPUT &&
	       bytes_start_with(event->name, "offcpu-time");
}

/** From perf 6.16 on, a BPF program writes the wait, and the sample around it is that program's. */
static struct opa_error *unwrap_wait(struct record *record)
{
	struct cursor raw = record->sample.raw;
	record->mode = MODE_USER;
	record->pid = cursor_u32(&raw);
	record->tid = cursor_u32(&raw);
	struct sample_record wait = { .period = cursor_u64(&raw) };
	wait.chain =
		cursor_over(cursor_array(&raw, cursor_u64(&raw), sizeof(uint64_t)), raw.big_endian);
	struct cursor chain = wait.chain;
	cursor_skip(&chain, sizeof(uint64_t)); // PERF_CONTEXT_USER
	wait.address = cursor_u64(&chain);
	record->sample = wait;
	return raw.overrun ? error_new(OPA_ERROR_CORRUPT, "a wait is too short for its fields")
			   : NULL;
}

struct opa_error *perf_data_decode(const struct perf_data *recording,
				   const struct perf_event *event, struct opa_bytes bytes,
				   struct record *ret)
{
	TRY(record_decode(&event->layout, bytes, ret));
	if (ret->time == UINT64_MAX)
		ret->time = 0;
	if (ret->kind == RECORD_SAMPLE)
		return event->layout.sample_type & PERF_SAMPLE_RAW && perf_event_is_off_cpu(event)
			       ? unwrap_wait(ret)
			       : NULL;
	struct cursor start = perf_data_cursor(recording, bytes);
	uint32_t type = record_read_header(&start).type;
	if (recording->simpleperf.is_recorder &&
	    (type == PERF_RECORD_MMAP || type == PERF_RECORD_MMAP2))
		simpleperf_correct_map(&recording->simpleperf, ret);
	return NULL;
}
