/* Writing the samples of wall-clock, and the caveats of those that have no stack. */
#ifndef COLLECT_WAITS_TIME_SAMPLES_H
#define COLLECT_WAITS_TIME_SAMPLES_H

#include "common/notices.h"
#include "format/wall_clock.h"
#include "track/tracker.h"

/** Why some time has a placeholder for its stack. */
enum time_gap {
	GAP_NONE,
	GAP_NOT_SAMPLED,
	GAP_NOT_PROBED,
	GAP_REFUSED,
	GAP_LOST,
	GAP_COUNT,
};

struct time_sample {
	uint32_t pid;
	uint32_t tid;
	uint32_t cpu_plus_1;
	uint64_t time;
	uint64_t weight;
	enum thread_state state;
	enum time_gap gap;
	opa_index stack; ///< Unless there is a gap. 0 if the tracker did not want it.
};

/** Set the first four members and zero the rest. */
struct time_samples {
	struct tracker *tracker;
	struct opa_profile *profile;
	opa_index run;
	struct wall_clock rows;

	uint64_t by_gap[GAP_COUNT]; ///< The time that has been written.
	uint64_t stored[GAP_COUNT]; ///< As it was when the caveats were last stored.
};

/** Does nothing if it has no weight. */
struct opa_error *time_samples_add(struct time_samples *samples, const struct time_sample *sample);

/** Stores the caveats of the time since the last call. */
struct opa_error *time_samples_store_caveats(struct time_samples *samples);

/** Warns of each gap that is a notable part of the whole run. */
struct opa_error *time_samples_warn(const struct time_samples *samples, struct notices *notices);

#endif
