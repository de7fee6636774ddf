/*
 * How far the mean of one side's runs lies from that of the other's, and how much of that chance
 * can explain. docs/regressions.md describes the method.
 */
#ifndef CONVERT_DIFF_STATISTICS_H
#define CONVERT_DIFF_STATISTICS_H

#include <stdbool.h>
#include <stddef.h>

enum side {
	SIDE_OLD,
	SIDE_NEW,
	SIDE_COUNT
};

static inline enum side other_side(enum side side)
{
	return side == SIDE_OLD ? SIDE_NEW : SIDE_OLD;
}

/** One cost, added up over the runs of one side. */
struct run_sums {
	double cost;
	double squares;		  ///< Of each run's cost.
	double sampling_variance; ///< The sum of the squares of the samples' weights.
};

/** What holds for every cost of a side. */
struct side_design {
	size_t runs;
	double sample_weight; ///< Typical.
};

struct change {
	double costs[SIDE_COUNT]; ///< The mean of each side.
	double amount;		  ///< New less old.
	double margin;		  ///< The interval reaches this far on either side of the amount.
};

/** Both arrays are by side. With equal sides, the interval leaves out 0 with at most the
 * probability @p risk. */
struct change change_estimate(const struct run_sums *sums, const struct side_design *designs,
			      double risk);

static inline bool change_is_beyond_noise(const struct change *change)
{
	return change->amount > change->margin || -change->amount > change->margin;
}

#endif
