/* The cost of each matched function, added up run by run. */
#ifndef CONVERT_DIFF_COSTS_H
#define CONVERT_DIFF_COSTS_H

#include "convert/diff/matching.h"

/** What the sums are made from. Everything is borrowed. */
struct cost_source {
	const struct matching *matching;
	const struct side_runs *runs; ///< By side.
	bool is_per_second;	      ///< Otherwise costs are for each run.
	double unit_weight;	      ///< The weight that makes a cost of 1.
};

struct match_costs {
	struct run_sums sums[SIDE_COUNT];
	/** It seems to be inlined on the other side, so its callers have been given its cost. */
	bool is_given_to_callers;
};

/** Zeroed means none. */
struct cost_sums {
	struct match_costs *of_match; ///< Row 0 is the total.
	struct side_design designs[SIDE_COUNT];
};

void cost_sums_deinit(struct cost_sums *costs);

/** Fills the zeroed @p ret with each function's own cost. */
struct opa_error *costs_sum_own(const struct cost_source *source, struct cost_sums *ret);

/** Likewise with all that it calls. @p own is what costs_sum_own() gave. */
struct opa_error *costs_sum_inclusive(const struct cost_source *source, const struct cost_sums *own,
				      struct cost_sums *ret);

#endif
