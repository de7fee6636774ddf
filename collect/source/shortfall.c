#include "collect/source/shortfall.h"

#include <linux/perf_event.h>

#define LEAST_SHARE_ON_COUNTER 0.9
#define MOST_SHARE_UNSAMPLED 0.25

enum {
	/** Fewer cannot hide enough samples to be worth a warning. */
	MANY_THREADS = 100
};

/** With more events than counters, the kernel gives them turns, and tells no one. */
static struct opa_error *check_turns(const struct event_type *type, const struct event_tally *tally,
				     struct notices *notices)
{
	if (type->perf_type == PERF_TYPE_SOFTWARE ||
	    tally->time_running >= LEAST_SHARE_ON_COUNTER * tally->time_wanted)
		return NULL;
	struct caveat caveat = {
		.kind = "shared-counter",
		.cure = "sample fewer events at once",
		.unit = "the time",
		.amount = (int64_t)(tally->time_wanted - tally->time_running),
		.total = (int64_t)tally->time_wanted,
	};
	return notices_caveat(notices, caveat,
			      "%s had to wait for a hardware counter, so its totals are too low",
			      type->name);
}

/** Each thread counts its own first period, so one that ends before that has no sample. */
static struct opa_error *check_short_threads(const struct event_type *type,
					     const struct event_tally *tally,
					     struct notices *notices)
{
	double unsampled = tally->counted - tally->sampled, ended = (double)tally->ended_threads;
	// A clock also counts in modes that are not sampled, so the threads must explain it too.
	if (ended < MANY_THREADS || unsampled <= MOST_SHARE_UNSAMPLED * tally->counted ||
	    ended <= MOST_SHARE_UNSAMPLED * (ended + (double)tally->samples))
		return NULL;
	struct caveat caveat = {
		.kind = "short-threads",
		.cure = "sample more often with -F, or the whole system with -s",
		.unit = type->name,
		.amount = (int64_t)unsampled,
		.total = (int64_t)tally->counted,
	};
	return notices_caveat(notices, caveat,
			      "threads and processes ended before their next sample");
}

struct opa_error *shortfall_warn(const struct event_type *type, const struct event_tally *tally,
				 struct notices *notices)
{
	return check_turns(type, tally, notices) ?: check_short_threads(type, tally, notices);
}
