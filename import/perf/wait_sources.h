/* Which of a recording's events tell when, and where, its threads waited. */
#ifndef IMPORT_PERF_WAIT_SOURCES_H
#define IMPORT_PERF_WAIT_SOURCES_H

#include "import/perf/recording.h"

/** Events are rows, and 0 where there is none. */
struct wait_sources {
	bool has_switch_records;
	/** It is simpleperf's --trace-offcpu, and the totals are to be those of its own reports. */
	bool follows_simpleperf;
	bool is_system_wide; ///< As far as the command line shows.

	opa_index at_switch; ///< Takes a sample whenever a thread leaves its CPU.
	struct switch_fields fields;
	opa_index off_cpu; ///< perf's --off-cpu, whose samples are whole waits.

	opa_index on_cpu; ///< Takes samples while a thread runs.
	bool on_cpu_is_clock;
	uint64_t on_cpu_frequency;
};

/** The events must have their rows. */
struct wait_sources wait_sources_find(const struct perf_data *recording,
				      const struct opa_profile *profile);

#endif
