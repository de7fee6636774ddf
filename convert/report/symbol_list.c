/* The report with -l, -d or --inclusive. */
#include "convert/report/columns.h"
#include "convert/report/details.h"
#include "convert/report/stack_sums.h"
#include "convert/report/text.h"

static struct opa_error *print_details(const struct listing *listing,
				       const struct report_details *details,
				       const struct listed *symbol, const struct cost *before,
				       FILE *out)
{
	struct report *report = listing->report;
	size_t columns = report->classes.count, end = details->ends[symbol->row];
	AUTO_FREE struct cost *costs = NULL;
	TRY(ALLOCATE(costs, 2 * columns));
	struct listed address = { 0 };
	struct symbol_line line = { &address, costs, symbol->costs, costs + columns,
				    .is_indented = true };
	if (report->options->global_percent) {
		line.totals = listing->totals;
		costs_add(line.running, before, columns);
		for (size_t i = 0; i < columns; i++)
			cost_add(&line.running[i], (struct cost){ -symbol->costs[i].count,
								  -symbol->costs[i].weight });
	}

	for (size_t i = details->ends[symbol->row - 1]; i < end; i++) {
		const struct detail *detail = detail_at(details, i);
		costs[detail->column] = detail->cost;
		if (i + 1 < end && detail_at(details, i + 1)->address == detail->address)
			continue;
		address.address = detail->address;
		TRY(report_source_line(report, view_innermost(report->view, detail->location),
				       &address.source));
		print_symbol_line(listing, &line, out);
		memset(costs, 0, columns * sizeof(*costs));
	}
	return NULL;
}

struct opa_error *write_symbol_list(struct report *report, FILE *out)
{
	size_t columns = report->classes.count;
	AUTO(report_details_deinit) struct report_details details = { 0 };
	AUTO(cost_table_deinit) struct cost_table inclusive;
	cost_table_init(&inclusive, columns);
	if (report->options->details)
		TRY(report_find_details(report, &details));
	if (report->options->inclusive)
		TRY(report_sum_stacks(report, SUM_FUNCTIONS, &inclusive));

	AUTO(listing_deinit) struct listing listing = { 0 };
	TRY(listing_init(&listing, report));
	listing_take_totals(&listing, &inclusive);
	TRY(listing_choose(&listing));

	AUTO_FREE struct cost *running = NULL;
	TRY(ALLOCATE(running, columns));
	print_column_titles(&listing, out);
	for (size_t i = 0; i < listing.order.count; i++) {
		const struct listed *symbol = listing_shown(&listing, i);
		print_entry(&listing, symbol, running, out);
		if (details.ends)
			TRY(print_details(&listing, &details, symbol, running, out));
	}
	return NULL;
}
