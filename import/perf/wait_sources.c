#include "import/perf/wait_sources.h"

#include "track/event_types.h"

#include <linux/perf_event.h>

static bool is_sched_switch(const struct perf_event *event)
{
	return event->type == PERF_TYPE_TRACEPOINT &&
	       (bytes_start_with(event->name, "sched:sched_switch") ||
		bytes_are(event->name, "sched_switch"));
}

static void consider_for_switches(const struct perf_event *event, struct wait_sources *sources)
{
	bool counts_switches = event->type == PERF_TYPE_SOFTWARE &&
			       event->config == PERF_COUNT_SW_CONTEXT_SWITCHES;
	bool knows_more = is_sched_switch(event) && !sources->fields.next_tid.size;
	if (!knows_more && !(counts_switches && !sources->at_switch))
		return;
	sources->at_switch = event->row;
	sources->fields = event->switch_fields;
	// The next thread is known only if no switch is left out, or held back for its callers.
	if (event->layout.fixed_period != 1 || event->defers_callers)
		sources->fields.next_tid.size = 0;
}

static void consider_for_running(const struct perf_event *event, const struct opa_profile *profile,
				 struct wait_sources *sources)
{
	struct opa_bytes name = opa_text_get(profile, opa_events(profile)[event->row].name);
	const struct event_type *type = event_type_numbered(event->type, event->config);
	bool is_clock = type && event_type_is_clock(type);
	bool is_cycles = bytes_are(name, "cycles") || bytes_are(name, "ref-cycles");
	if (is_clock ? sources->on_cpu_is_clock : !is_cycles || sources->on_cpu)
		return;
	sources->on_cpu = event->row;
	sources->on_cpu_is_clock = is_clock;
	sources->on_cpu_frequency = event->frequency;
}

struct wait_sources wait_sources_find(const struct perf_data *recording,
				      const struct opa_profile *profile)
{
	struct wait_sources sources = {
		.follows_simpleperf = recording->simpleperf.traces_off_cpu,
		.is_system_wide = perf_data_has_argument(recording, "-a") ||
				  perf_data_has_argument(recording, "-[agR][agR]") ||
				  perf_data_has_argument(recording, "--all-cpus"),
	};
	for (size_t i = 0; i < recording->events.count; i++) {
		const struct perf_event *event = &recording->events.items[i];
		if (perf_event_is_off_cpu(event))
			sources.off_cpu = event->row;
		if (!(event->layout.sample_type & PERF_SAMPLE_TIME))
			continue;
		sources.has_switch_records |=
			event->records_switches && event->layout.sample_id_all;
		consider_for_switches(event, &sources);
		consider_for_running(event, profile, &sources);
	}
	return sources;
}
