/* Storing the caveats that only the collector knows. Samplers raise theirs with notices_caveat().
 */
#ifndef COLLECT_CAVEATS_H
#define COLLECT_CAVEATS_H

#include "collect/cpu_time.h"
#include "collect/recorder.h"

/** Set the first two members and zero the rest. */
struct recorded_caveats {
	const struct recording_options *options;
	struct notices *notices;

	bool has_started;
	size_t stored;		 ///< How many of the notices' caveats are in the archive.
	struct cpu_time charged; ///< At the last call.
};

/**
 * Adds what has been found out since the last call. A caveat without figures holds for the rest of
 * the run, so each new segment gets it again. @p event_rows are those of the sampling's events.
 */
struct opa_error *recorded_caveats_store(struct recorded_caveats *caveats,
					 struct opa_profile *profile, opa_index run,
					 const opa_index *event_rows, bool is_new_segment);

#endif
