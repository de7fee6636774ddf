/* What the kernel has counted for an event, and whether it had to share a counter for that. */
#ifndef COLLECT_SOURCE_SHORTFALL_H
#define COLLECT_SOURCE_SHORTFALL_H

#include "collect/source/sampler.h"

/** Times are in nanoseconds. */
struct event_totals {
	double counted;
	double time_watched; ///< For which tasks ran with the recording's events, on any CPU.
	double time_wanted;  ///< The part of that on the CPUs that have this event.
	double time_running; ///< The part of that on a counter.
};

struct opa_error *shortfall_warn(const struct event_type *type, const struct event_totals *totals,
				 struct notices *notices);

#endif
