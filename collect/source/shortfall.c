#include "collect/source/shortfall.h"

#include <inttypes.h>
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
	return notices_warn(
		notices,
		"%s had a hardware counter for only %.0f%% of the time, so its totals are"
		" that much of the truth; sample fewer events at once",
		type->name, 100 * tally->time_running / tally->time_wanted);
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
	return notices_warn(notices,
			    "up to %.0f%% of %s has no samples, since %" PRIu64 " threads and"
			    " processes ended before their next one; sample more often with -F, or"
			    " the whole system with -s",
			    100 * unsampled / tally->counted, type->name, tally->ended_threads);
}

struct opa_error *shortfall_warn(const struct event_type *type, const struct event_tally *tally,
				 struct notices *notices)
{
	return check_turns(type, tally, notices) ?: check_short_threads(type, tally, notices);
}
