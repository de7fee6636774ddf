/* Adding up stacks by function or by pair of functions. */
#ifndef CONVERT_REPORT_STACK_SUMS_H
#define CONVERT_REPORT_STACK_SUMS_H

#include "convert/report/report.h"

enum stack_sum {
	/** By the caller's and the callee's row of report->symbols. */
	SUM_ARCS,
	/** By the row and 0. Inlined functions count too. */
	SUM_FUNCTIONS,
};

/**
 * Adds each sample to @p sums once for each distinct key in its stack, however often recursion
 * repeats the key. report->symbols gains the functions that have no samples of their own.
 */
struct opa_error *report_sum_stacks(struct report *report, enum stack_sum kind,
				    struct cost_table *sums);

#endif
