/* The sampled addresses of each function. */
#ifndef CONVERT_REPORT_DETAILS_H
#define CONVERT_REPORT_DETAILS_H

#include "convert/report/report.h"

struct detail {
	// The key.
	uint64_t address;
	uint32_t row; ///< Of report->symbols.
	uint32_t column;

	opa_index location;
	struct cost cost;
};

struct report_details {
	struct intern table; ///< Of struct detail.
	u32_vector order;    ///< By row, address and column.
	uint32_t *ends;	     ///< By row: its details are in order, from the previous row's end.
};

/** Fills the zeroed @p details. */
struct opa_error *report_find_details(struct report *report, struct report_details *details);
void report_details_deinit(struct report_details *details);

static inline const struct detail *detail_at(const struct report_details *details, size_t place)
{
	return intern_row(&details->table, details->order.items[place]);
}

#endif
