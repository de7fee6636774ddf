/*
 * Adding up what several inputs say of their runs: parts, portions, losses and caveats.
 *
 * Plain addition would be wrong for selections. Each repeats its run's losses and caveats, since
 * nothing tells which samples those were near, and two that differ by image last no longer than
 * one. So these rows are taken out of each input, and put into the result once all are known.
 */
#ifndef INPUT_PROVENANCE_SUM_H
#define INPUT_PROVENANCE_SUM_H

#include "common/intern.h"
#include "input/portions.h"

/** Zeroed means none. */
struct provenance_sum {
	struct opa_profile *profile;
	portion_vector portions;
	struct intern repeated; ///< The most that any selection has had of each figure.
};

void provenance_sum_deinit(struct provenance_sum *sum);

/** Takes those rows out of @p source, where they are all one input's. */
struct opa_error *provenance_sum_take(struct provenance_sum *sum, struct opa_profile *source);

/** Adds the sums to @p result's target. Its source is set here, and the rest is the caller's. */
struct opa_error *provenance_sum_finish(struct provenance_sum *sum, struct copier *result);

#endif
