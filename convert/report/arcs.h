/* The callers and callees of a report's functions, from stacks and from stored arcs. */
#ifndef CONVERT_REPORT_ARCS_H
#define CONVERT_REPORT_ARCS_H

#include "common/buckets.h"
#include "convert/report/report.h"

struct report_arcs {
	struct cost_table table; ///< By the caller's row and the callee's.
	struct buckets callers;	 ///< The arcs into each row of report->symbols.
	struct buckets callees;	 ///< Those out of it.
	bool counts_calls;	 ///< Not samples.
};

/**
 * Fills the zeroed @p arcs. Stacks count as in report_sum_stacks(), and stored arcs as they are.
 * report->symbols gains the functions that have no samples of their own.
 */
struct opa_error *report_find_arcs(struct report *report, struct report_arcs *arcs);
void report_arcs_deinit(struct report_arcs *arcs);

struct neighbour {
	uint32_t row;
	bool is_self;
	const struct cost *costs;
};

typedef VECTOR(struct neighbour) neighbour_vector;

/** Replaces @p ret with a row's callers, or with its callees and itself, in no order. */
struct opa_error *report_list_neighbours(const struct report *report,
					 const struct report_arcs *arcs, uint32_t row, bool callers,
					 neighbour_vector *ret);

#endif
