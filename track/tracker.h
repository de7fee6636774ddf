/*
 * The one address-space tracker. It follows forks, execs and mappings through records that come
 * in order of time, and turns each sample into rows of a profile.
 */
#ifndef TRACK_TRACKER_H
#define TRACK_TRACKER_H

#include "track/image_finder.h"

/** Everything here is borrowed. */
struct tracker_options {
	struct opa_profile *profile;
	opa_index run; ///< Its time_resolution is applied to every time.
	struct image_set *images;
	struct image_finder finder;
	struct alias_finder aliases; ///< Optional.
	struct sample_sink sink;
	struct jit *jit; ///< Optional: names generated code, and helps to unwind it.
	bool unwinds;	 ///< Samples with a copy of their stack are unwound. Images must stay open.
	bool needs_only_leaves; ///< Callers may be left out.
	uint32_t max_depth; ///< Where the sampler stops following callers; 0 if it is not known.
	struct chain_traits chains;
	/** If there are any, a sample leaves no trace unless its program or image has such a path.
	 */
	const struct opa_bytes *only_images;
	size_t only_image_count;
};

struct tracker;

struct opa_error *tracker_create(const struct tracker_options *options, struct tracker **ret);
void tracker_destroy(struct tracker *tracker);
DEFINE_GUARD(tracker)

/** @p event is the row of the event that a sample or a loss belongs to. */
struct opa_error *tracker_feed(struct tracker *tracker, const struct record *record,
			       opa_index event);

/**
 * The two halves of feeding a sample, for a caller that weighs or labels samples itself. The stack
 * is 0 if the sample is not wanted. The second sets the run, the thread and the time's resolution.
 */
struct opa_error *tracker_add_stack(struct tracker *tracker, const struct record *record,
				    opa_index event, opa_index *ret);
struct opa_error *tracker_add_sample(struct tracker *tracker, uint32_t pid, uint32_t tid,
				     struct opa_sample sample);

/** The row that a thread has now, for a sample that the caller makes itself. */
struct opa_error *tracker_thread_row(struct tracker *tracker, uint32_t pid, uint32_t tid,
				     opa_index *ret);

/** Delivers the samples that were waiting for an exec to end. Call after the last record. */
struct opa_error *tracker_finish(struct tracker *tracker);

/** Lets go of the tasks that did not exist at the last sweep either, and so have no more records.
 */
struct opa_error *tracker_sweep(struct tracker *tracker, bool (*exists)(uint32_t id));

bool tracker_knows(const struct tracker *tracker, uint32_t pid);

/** Carries on in another profile, for a new segment. Call tracker_finish() first. */
void tracker_move(struct tracker *tracker, struct opa_profile *profile, opa_index run);

#endif
