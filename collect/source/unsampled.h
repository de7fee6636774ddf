/*
 * Keeps the time that got no sample from vanishing.
 *
 * Each thread counts its own periods on each CPU, so what it has counted since its last sample is
 * lost when it ends; a thread shorter than the period has no sample at all. A thread without events
 * is not even counted. Both show when the samples are compared with the events' counts and with the
 * CPU time that the kernel has charged. The difference goes to the recorder as RECORD_UNSAMPLED.
 *
 * Its total is measured. So is each process's part, if the process was alive at a comparison;
 * the part of one that came and went in between is estimated from how long it lived. Each CPU has
 * events of its own, so its part is measured too, but for time that no event saw.
 */
#ifndef COLLECT_SOURCE_UNSAMPLED_H
#define COLLECT_SOURCE_UNSAMPLED_H

#include "collect/source/family.h"
#include "collect/source/shortfall.h"

/** What the target has used up to one moment. */
struct usage {
	struct event_totals totals;
	struct cpu_time charged;
	uint64_t switches; ///< Of the whole machine, since those of threads that end are not kept.
};

/** What one CPU has had of a request while the comparison was not paused. */
struct cpu_total {
	double last_count;
	double counted;
	double recorded; ///< In samples, or as unsampled.
};

/** The sums of one request. Amounts are in the unit of its event. */
struct unsampled {
	const struct sampling *sampling;
	uint32_t place;
	struct record_sink sink;
	uint32_t online_cpus;
	uint32_t possible_cpus;

	/** These two are for the caller to set, before it resumes or compares. */
	struct usage now;
	double *now_by_cpu; ///< The count on each CPU.

	bool is_paused;
	struct usage last;
	struct usage sum; ///< Of the changes while it was not paused.
	struct cpu_total *cpus;
	double sampled;
	double sampled_while_paused;
	double lost_records;
	uint64_t ended_threads; ///< With those that were alive when their events were closed.
	int64_t compared_at;
	int64_t stored_at;    ///< Or when it was resumed, if that is later.
	double stored;	      ///< As unsampled.
	double unfinished;    ///< How much of that is of periods that threads began.
	double excess_charge; ///< These two are as they were when last reported.
	double unwatched_time;
	struct intern processes; ///< How many samples each has.
};

/** It starts paused, and needs deinit even after a failure. */
struct opa_error *unsampled_init(struct unsampled *unsampled, const struct sampling *sampling,
				 uint32_t place, struct record_sink sink, uint32_t possible_cpus);
void unsampled_deinit(struct unsampled *unsampled);

/** Takes note of a record. Of samples, it must get only those of its own request. */
struct opa_error *unsampled_observe(struct unsampled *unsampled, const struct record *record);

/** The threads' own events take the samples from now on. */
void unsampled_resume(struct unsampled *unsampled);

struct comparison {
	int64_t time;
	bool may_count_twice;
	/** The threads' events end here, with so many threads alive. It is then paused. */
	bool is_last;
	uint32_t living_threads;
};

struct findings {
	bool has_short_threads; ///< They have lost so much that another way of sampling would pay.
	bool has_excess_charge; ///< More time has been charged than the events have seen,
	bool has_unwatched;	///< and context switches do not explain it.
};

/**
 * Stores what is missing, if that is a hundredth or more. Every sample from before unsampled->now
 * must have been observed. The members of @p findings are only ever set, not cleared.
 */
struct opa_error *unsampled_compare(struct unsampled *unsampled,
				    const struct comparison *comparison, struct findings *findings);

/** Raises a caveat if anything was stored. */
struct opa_error *unsampled_explain(const struct unsampled *unsampled, struct notices *notices);

#endif
