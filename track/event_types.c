#include "track/event_types.h"

#include "format/wall_clock.h"

#include <linux/perf_event.h>

#define HARDWARE(config) PERF_TYPE_HARDWARE, PERF_COUNT_HW_##config
#define SOFTWARE(config) PERF_TYPE_SOFTWARE, PERF_COUNT_SW_##config

const struct event_type event_types[] = {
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
	{ WALL_CLOCK_NAME, WALL_CLOCK_DESCRIPTION, SOFTWARE(CPU_CLOCK) },
	{ "page-faults", "Page faults", SOFTWARE(PAGE_FAULTS) },
	{ "minor-faults", "Page faults served from memory", SOFTWARE(PAGE_FAULTS_MIN) },
	{ "major-faults", "Page faults that needed I/O", SOFTWARE(PAGE_FAULTS_MAJ) },
	{ "context-switches", "Context switches", SOFTWARE(CONTEXT_SWITCHES) },
	{ "cpu-migrations", "Moves to another CPU", SOFTWARE(CPU_MIGRATIONS) },
	{ "alignment-faults", "Unaligned accesses that trapped", SOFTWARE(ALIGNMENT_FAULTS) },
	{ "emulation-faults", "Emulated instructions", SOFTWARE(EMULATION_FAULTS) },
	{ 0 },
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
	for (const struct event_type *type = event_types; type->name; type++)
		if (bytes_are(name, type->name))
			return type;
	return NULL;
}

const struct event_type *event_type_numbered(uint32_t perf_type, uint64_t perf_config)
{
	for (const struct event_type *type = event_types; type->name; type++)
		if (type->perf_type == perf_type && type->perf_config == perf_config)
			return type;
	return NULL;
}

bool event_type_is_clock(const struct event_type *type)
{
	return type->perf_type == PERF_TYPE_SOFTWARE &&
	       type->perf_config <= PERF_COUNT_SW_TASK_CLOCK;
}

struct opa_error *event_type_describe(struct opa_profile *profile, const struct event_type *type,
				      struct opa_event *row)
{
	row->code = type->perf_config;
	TRY(profile_add_string(profile, type->name, &row->name));
	TRY(profile_add_string(profile, type->description, &row->description));
	TRY(profile_add_string(profile, "samples", &row->count_name));
	TRY(profile_add_string(profile, "count", &row->count_unit));
	row->weight_name = row->name;
	return profile_add_string(profile, event_type_is_clock(type) ? "nanoseconds" : "count",
				  &row->weight_unit);
}
