/* The rows of a report with --by, and narrowing the report to one of them. */
#ifndef CONVERT_REPORT_GROUPS_H
#define CONVERT_REPORT_GROUPS_H

#include "convert/report/report.h"

struct report_groups {
	struct report *report;
	/** Groups by the last key that reach the threshold. Times and runs are in order of date,
	 * threads of wall-clock have the busiest first, and the rest the costliest. */
	u32_vector order;
	struct cost *costs;  ///< By group and column.
	struct cost *totals; ///< By column.

	uint32_t *slot_of_sample; ///< As the whole report had it.
	opa_index *first_sample;  ///< By group.
	opa_index *next_sample;
	uint32_t entered;
};

/** @p groups must be zeroed, and needs deinit even after a failure. */
struct opa_error *report_groups_init(struct report_groups *groups, struct report *report);
void report_groups_deinit(struct report_groups *groups);

static inline struct cost *report_group_costs(const struct report_groups *groups, uint32_t group)
{
	return groups->costs + (size_t)group * groups->report->classes.count;
}

/** Makes the report, totals included, that of one group. It is never whole again. */
struct opa_error *report_enter_group(struct report_groups *groups, uint32_t group);

/** Writes the table with a bar for each group, and then any list of functions for each. */
struct opa_error *write_groups(struct report *report, FILE *out);

#endif
