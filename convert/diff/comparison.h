/*
 * What two views cost, in all and function by function, and which changes lie beyond noise.
 * This holds the figures; output.h prints them.
 */
#ifndef CONVERT_DIFF_COMPARISON_H
#define CONVERT_DIFF_COMPARISON_H

#include "convert/diff/costs.h"

enum cost_basis {
	PER_WHAT_FITS, ///< Each second if either side ran for a set time, and otherwise each run.
	PER_RUN,
	PER_SECOND,
};

/** Zeroed means own costs of the first event that both sides have. */
struct comparison_options {
	const char *event; ///< As view_find_measure() takes it.
	bool inclusive;
	enum cost_basis per;
};

struct compared_function {
	uint32_t match;
	const char *name;  ///< Escaped.
	const char *image; ///< Its file name, on the new side if it is there; or "".
	struct change change;
};

typedef VECTOR(struct compared_function) compared_vector;

struct comparison {
	struct matching matching; ///< Has the views.
	uint32_t measures[SIDE_COUNT];
	struct side_runs runs[SIDE_COUNT];
	struct cost_source source; ///< Says how weights became costs.
	const char *event;
	const char *unit; ///< Of every cost, in the plural: "milliseconds", "cycles".
	bool is_inclusive;
	bool has_spread; ///< Intervals come from the spread between runs, not from sampling alone.

	struct change total;
	compared_vector functions; ///< All that have a cost, with the largest change first.
	double explained_change;   ///< The sum of the changes in own cost that are beyond noise.
};

/**
 * Compares two views, which must outlive the result. They should be loaded with their callers and
 * lines, to tell what was inlined. Lists their caveats too.
 */
struct opa_error *comparison_create(struct view *old, struct view *new,
				    const struct comparison_options *options,
				    struct notices *notices, struct comparison **ret);
void comparison_destroy(struct comparison *comparison);
DEFINE_GUARD(comparison)

/** @p amount as a percentage of the old total. */
double comparison_percent(const struct comparison *comparison, double amount);

/** Whether the total grew by more than @p percent of the old one, and noise does not explain it. */
bool comparison_is_regression(const struct comparison *comparison, double percent);

#endif
