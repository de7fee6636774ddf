#ifndef CONVERT_REPORT_ARCS_H
#define CONVERT_REPORT_ARCS_H

#include "convert/report/report.h"

/**
 * Fills @p arcs, keyed by the caller's and the callee's row in report->symbols, which gains the
 * functions that have no samples of their own. A sample counts once for each distinct pair in its
 * stack, however often recursion repeats the pair.
 */
struct opa_error *report_find_arcs(struct report *report, struct cost_table *arcs);

#endif
