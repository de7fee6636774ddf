/* Ways in which an event's samples fall short of the truth, though the kernel reports no loss. */
#ifndef COLLECT_SOURCE_SHORTFALL_H
#define COLLECT_SOURCE_SHORTFALL_H

#include "collect/source/sampler.h"

/** One event over a whole recording. */
struct event_tally {
	uint64_t samples;
	double sampled; ///< The sum of their periods.
	double counted; ///< By the kernel.
	double time_wanted;
	double time_running;	///< On a counter.
	uint64_t ended_threads; ///< That had a copy of the event to themselves.
};

struct opa_error *shortfall_warn(const struct event_type *type, const struct event_tally *tally,
				 struct notices *notices);

#endif
