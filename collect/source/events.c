#include "collect/source/events.h"

#include "common/cursor.h"
#include "common/program.h"

#include <linux/perf_event.h>

/** The kernel would fire a clock no more often, yet weigh each sample by the period asked for. */
enum {
	SHORTEST_CLOCK_PERIOD = 10000
};

#define HARDWARE(config) PERF_TYPE_HARDWARE, PERF_COUNT_HW_##config
#define SOFTWARE(config) PERF_TYPE_SOFTWARE, PERF_COUNT_SW_##config

static const struct event_type types[] = {
	{ "cycles", "CPU cycles", HARDWARE(CPU_CYCLES) },
	{ "instructions", "Retired instructions", HARDWARE(INSTRUCTIONS) },
	{ "cache-references", "Last-level cache accesses", HARDWARE(CACHE_REFERENCES) },
	{ "cache-misses", "Last-level cache misses", HARDWARE(CACHE_MISSES) },
	{ "branches", "Retired branches", HARDWARE(BRANCH_INSTRUCTIONS) },
	{ "branch-misses", "Mispredicted branches", HARDWARE(BRANCH_MISSES) },
	{ "bus-cycles", "Bus cycles", HARDWARE(BUS_CYCLES) },
	{ "ref-cycles", "Cycles at the nominal frequency", HARDWARE(REF_CPU_CYCLES) },
	{ "stalled-cycles-frontend", "Cycles without issue", HARDWARE(STALLED_CYCLES_FRONTEND) },
	{ "stalled-cycles-backend", "Cycles without retirement", HARDWARE(STALLED_CYCLES_BACKEND) },
	{ "cpu-clock", "CPU time in nanoseconds", SOFTWARE(CPU_CLOCK) },
	{ "task-clock", "Task run time in nanoseconds", SOFTWARE(TASK_CLOCK) },
	{ "page-faults", "Page faults", SOFTWARE(PAGE_FAULTS) },
	{ "minor-faults", "Page faults served from memory", SOFTWARE(PAGE_FAULTS_MIN) },
	{ "major-faults", "Page faults that needed I/O", SOFTWARE(PAGE_FAULTS_MAJ) },
	{ "context-switches", "Context switches", SOFTWARE(CONTEXT_SWITCHES) },
	{ "cpu-migrations", "Moves to another CPU", SOFTWARE(CPU_MIGRATIONS) },
	{ "alignment-faults", "Unaligned accesses that trapped", SOFTWARE(ALIGNMENT_FAULTS) },
	{ "emulation-faults", "Emulated instructions", SOFTWARE(EMULATION_FAULTS) },
};

static const struct {
	const char *alias;
	const char *name;
} aliases[] = {
	{ "cpu-cycles", "cycles" },	    { "CPU_CLK_UNHALTED", "cycles" },
	{ "CPU_CYCLES", "cycles" },	    { "branch-instructions", "branches" },
	{ "faults", "page-faults" },	    { "cs", "context-switches" },
	{ "migrations", "cpu-migrations" },
};

const struct event_type *event_type_named(struct opa_bytes name)
{
	for (size_t i = 0; i < ARRAY_SIZE(aliases); i++)
		if (bytes_are(name, aliases[i].alias))
			name = bytes_of(aliases[i].name);
	for (size_t i = 0; i < ARRAY_SIZE(types); i++)
		if (bytes_are(name, types[i].name))
			return &types[i];
	return NULL;
}

bool event_is_clock(const struct event_request *event)
{
	return event->type->perf_type == PERF_TYPE_SOFTWARE &&
	       event->type->perf_config <= PERF_COUNT_SW_TASK_CLOCK;
}

uint64_t event_fixed_period(const struct event_request *event)
{
	return event->period
		       ?: event_is_clock(event) ? NANOSECONDS_PER_SECOND / event->frequency
						: 0;
}

static struct opa_error *parse_numbers(struct cursor fields, struct event_request *event)
{
	uint64_t mask = 0, kernel = 1, user = 1;
	TRY(option_number(cursor_until(&fields, ':'),
			  event_is_clock(event) ? SHORTEST_CLOCK_PERIOD : 1, INT64_MAX,
			  &event->period));
	if (fields.left)
		TRY(option_number(cursor_until(&fields, ':'), 0, UINT32_MAX, &mask));
	if (fields.left)
		TRY(option_number(cursor_until(&fields, ':'), 0, 1, &kernel));
	if (fields.left)
		TRY(option_number(cursor_rest(&fields), 0, 1, &user));
	if (mask)
		return error_new(OPA_ERROR_USAGE, "this event has no unit mask");
	if (!kernel && !user)
		return error_new(OPA_ERROR_USAGE, "it leaves out both the kernel and user code");
	event->excluded = (kernel ? 0 : OPA_MODE_KERNEL) | (user ? 0 : OPA_MODE_USER);
	return NULL;
}

static struct opa_error *parse_event(struct opa_bytes text, event_vector *events)
{
	struct cursor fields = cursor_over(text, false);
	struct event_request event = { .type = event_type_named(cursor_until(&fields, ':')) };
	if (!event.type)
		return error_new(OPA_ERROR_USAGE,
				 "there is no such event; 'operf --help' lists them");

	struct opa_bytes rest = bytes_at(fields.next, fields.left);
	if (bytes_are(rest, "u") || bytes_are(rest, "k"))
		event.excluded = bytes_are(rest, "u") ? OPA_MODE_KERNEL : OPA_MODE_USER;
	else if (rest.size)
		TRY(parse_numbers(fields, &event));

	// Reports add up the samples of one event, so these would count the same work twice.
	for (size_t i = 0; i < events->count; i++)
		if (events->items[i].type == event.type &&
		    (events->items[i].excluded | event.excluded) !=
			    (OPA_MODE_KERNEL | OPA_MODE_USER))
			return error_new(OPA_ERROR_USAGE, "this event is given twice");
	return vector_push(events, event);
}

struct opa_error *events_parse(const char *list, event_vector *events)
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

struct opa_error *events_complete(event_vector *events, uint64_t frequency)
{
	if (!events->count)
		TRY(vector_push(events,
				(struct event_request){ .type = types, .is_default = true }));
	for (size_t i = 0; i < events->count; i++)
		if (!events->items[i].period)
			events->items[i].frequency = frequency;
	return NULL;
}

struct opa_error *event_add_row(struct opa_profile *profile, const struct event_request *event,
				uint32_t position, opa_index *ret)
{
	struct opa_event row = {
		.code = event->type->perf_config,
		.period = event_fixed_period(event),
		.frequency = event->frequency,
		.position = position,
		.excluded = event->excluded,
	};
	TRY(profile_add_string(profile, event->type->name, &row.name));
	TRY(profile_add_string(profile, event->type->description, &row.description));
	TRY(profile_add_string(profile, "samples", &row.count_name));
	TRY(profile_add_string(profile, "count", &row.count_unit));
	row.weight_name = row.name;
	TRY(profile_add_string(profile, event_is_clock(event) ? "nanoseconds" : "count",
			       &row.weight_unit));
	return opa_add_event(profile, &row, ret);
}

void events_print_help(FILE *out)
{
	fputs("\nEvents, as NAME[:count[:mask[:kernel[:user]]]], NAME:u or NAME:k:\n", out);
	for (size_t i = 0; i < ARRAY_SIZE(types); i++)
		fprintf(out, "  %-30s%s%s\n", types[i].name, types[i].description,
			types[i].perf_type == PERF_TYPE_HARDWARE ? " (needs a PMU)" : "");
}
