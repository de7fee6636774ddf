/*
 * What a merge keeps of a profile, and what it adds up. Each rule looks at one input alone and
 * changes nothing the second time, which is why every grouping of inputs gives the same result.
 */
#ifndef MERGE_SUMMING_H
#define MERGE_SUMMING_H

#include "common/intern.h"
#include "format/alias_index.h"
#include "format/copier.h"

/** What stays apart, besides event, application, labels and stack. */
enum merge_keep {
	KEEP_RUN = 1,
	KEEP_TIME = 2,	 ///< Needs KEEP_RUN: a time means nothing outside its run.
	KEEP_THREAD = 4, ///< Likewise.
	KEEP_CPU = 8,
	KEEP_CPU_TYPE = 16, ///< Of an event whose name means different things on different CPUs.
};

/** One input, in a profile of its own. */
struct summing {
	unsigned keep; ///< Bits of enum merge_keep.
	struct opa_profile *profile;

	u32_vector application_threads; ///< By thread.
	struct alias_index aliases;
	struct intern label_unions;
	struct opa_lookup *lookup;
};

/** @p summing must be zeroed, and needs deinit even after a failure. */
struct opa_error *summing_init(struct summing *summing, unsigned keep);
void summing_deinit(struct summing *summing);

/** The sink for the input's samples. Its context is the summing. */
struct opa_error *summing_take_sample(void *context, const struct opa_sample *sample);

/** A copier from the input to @p total that changes rows as the merge does. */
struct copier summing_copier(struct summing *summing, struct opa_profile *total);

/** Adds what is kept of the input to @p total, and no row that nothing needs. */
struct opa_error *summing_add_to(struct summing *summing, struct opa_profile *total);

/** For a selection, while the input still has its parts: adds the runs that those are of. */
struct opa_error *summing_add_chosen_runs_to(struct summing *summing, struct opa_profile *total);

/** Like summing_add_to(), for a selection, where a run, image or stack that has no samples leaves
 * no trace. */
struct opa_error *summing_add_chosen_to(struct summing *summing, struct opa_profile *total);

#endif
