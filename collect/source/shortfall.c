#include "collect/source/shortfall.h"

#include <linux/perf_event.h>

#define LEAST_SHARE_ON_COUNTER 0.9

/** With more events than counters, the kernel gives them turns, and tells no one. */
struct opa_error *shortfall_warn(const struct event_type *type, const struct event_totals *totals,
				 struct notices *notices)
{
	if (type->perf_type == PERF_TYPE_SOFTWARE ||
	    totals->time_running >= LEAST_SHARE_ON_COUNTER * totals->time_wanted)
		return NULL;
	struct caveat caveat = {
		.kind = "shared-counter",
		.cure = "sample fewer events at once",
		.unit = "the time",
		.amount = (int64_t)(totals->time_wanted - totals->time_running),
		.total = (int64_t)totals->time_wanted,
	};
	return notices_caveat(notices, caveat,
			      "%s had to wait for a hardware counter, so its totals are too low",
			      type->name);
}
