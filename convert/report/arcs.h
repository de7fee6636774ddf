/* What stacks and arcs add to a report. Both add rows for the functions that have no samples. */
#ifndef CONVERT_REPORT_ARCS_H
#define CONVERT_REPORT_ARCS_H

#include "convert/report/report.h"

/** The arcs at one end of each row of report->symbols, as lists that end with 0. */
struct arc_lists {
	uint32_t *first; ///< By row.
	uint32_t *next;	 ///< By arc.
};

struct report_arcs {
	struct cost_table table; ///< By the caller's row and the callee's.
	struct arc_lists callers;
	struct arc_lists callees;
	bool counts_calls; ///< Not samples.
};

/**
 * Fills the zeroed @p arcs. A sample counts once for each distinct pair in its stack, however
 * often recursion repeats the pair. Stored arcs count as they are.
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

/**
 * Gives, laid out as report->symbols.costs, the cost of the samples that have each function
 * anywhere in their stacks, inlined or not. The caller frees it.
 */
struct opa_error *report_find_inclusive(struct report *report, struct cost **ret);

#endif
