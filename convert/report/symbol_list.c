/* The report with -l, whose rows and columns the call graph shares. */
#include "convert/report/text.h"

#include <inttypes.h>

enum {
	NUMBER_WIDTH = 9,
	RUNNING_COUNT_WIDTH = 14,
	RUNNING_PERCENT_WIDTH = 11,
	NAME_WIDTH = 25,
};

/** A field that fills its width is followed by one space, and pushes the rest along. */
static void print_field(const struct symbol_layout *layout, int width, const char *text)
{
	fprintf(layout->out, "%-*s ", width - 1, text);
}

static void print_count(const struct symbol_layout *layout, int width, int64_t count)
{
	fprintf(layout->out, "%-*" PRId64 " ", width - 1, count);
}

static void print_titles(const struct symbol_layout *layout)
{
	const struct report_options *options = layout->report->options;
	if (options->show_address)
		print_field(layout, NUMBER_WIDTH, "vma");
	for (size_t i = 0; i < layout->report->classes.count; i++) {
		print_field(layout, NUMBER_WIDTH, "samples");
		if (options->accumulated)
			print_field(layout, RUNNING_COUNT_WIDTH, "cum. samples");
		print_field(layout, NUMBER_WIDTH, "%");
		if (options->accumulated)
			print_field(layout, RUNNING_PERCENT_WIDTH, "cum. %");
	}
	if (layout->shows_image)
		print_field(layout, NAME_WIDTH, "image name");
	if (layout->shows_application)
		print_field(layout, NAME_WIDTH, "app name");
	fputs("symbol name\n", layout->out);
}

void symbol_layout_print(const struct symbol_layout *layout, const struct symbol_line *line)
{
	const struct report *report = layout->report;
	struct cost_key key = cost_table_key(&report->symbols, line->row);
	const struct view_function *function = view_function(report->view, key.second);
	fputs(line->indent ?: "", layout->out);
	if (report->options->show_address)
		fprintf(layout->out, "%0*" PRIx64 " ", layout->address_digits, function->address);

	costs_add(line->running, line->costs, report->classes.count);
	for (size_t i = 0; i < report->classes.count; i++) {
		int64_t total = line->totals[i].weight;
		print_count(layout, NUMBER_WIDTH, line->costs[i].count);
		if (report->options->accumulated)
			print_count(layout, RUNNING_COUNT_WIDTH, line->running[i].count);
		print_field(layout, NUMBER_WIDTH,
			    format_percent(line->costs[i].weight, total).text);
		if (report->options->accumulated)
			print_field(layout, RUNNING_PERCENT_WIDTH,
				    format_percent(line->running[i].weight, total).text);
	}
	if (layout->shows_image)
		print_field(layout, NAME_WIDTH, report_image_name(report, function->image));
	if (layout->shows_application)
		print_field(layout, NAME_WIDTH, report_image_name(report, key.first));
	fprintf(layout->out, "%s%s\n", function->name, line->suffix ?: "");
}

static int compare_images(const struct report *report, opa_index a, opa_index b)
{
	return a == b ? 0 : strcmp(report_image_name(report, a), report_image_name(report, b));
}

int compare_symbol_names(const struct report *report, uint32_t first, uint32_t second)
{
	struct cost_key a_key = cost_table_key(&report->symbols, first);
	struct cost_key b_key = cost_table_key(&report->symbols, second);
	const struct view_function *a = view_function(report->view, a_key.second);
	const struct view_function *b = view_function(report->view, b_key.second);
	return compare_images(report, a->image, b->image)	?:
	       compare_images(report, a_key.first, b_key.first) ?:
	       strcmp(a->name, b->name) ?: COMPARE(a->address, b->address);
}

static int compare_rows(const void *left, const void *right, void *context)
{
	const struct report *report = context;
	uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
	int order = COMPARE(cost_table_costs(&report->symbols, b)->weight,
			    cost_table_costs(&report->symbols, a)->weight)
			    ?: compare_symbol_names(report, a, b);
	return report->options->reverse ? -order : order;
}

/** Whether some class has samples of several applications. */
static struct opa_error *find_mixed_class(const struct report *report, bool *ret)
{
	const struct cost_table *symbols = &report->symbols;
	AUTO_FREE uint32_t *first_rows = NULL;
	TRY(ALLOCATE(first_rows, symbols->columns));
	*ret = false;
	for (uint32_t row = 1; row <= symbols->keys.count; row++) {
		for (size_t i = 0; i < symbols->columns; i++) {
			if (!cost_table_costs(symbols, row)[i].count)
				continue;
			first_rows[i] = first_rows[i] ?: row;
			*ret |= cost_table_key(symbols, row).first !=
				cost_table_key(symbols, first_rows[i]).first;
		}
	}
	return NULL;
}

struct opa_error *symbol_layout_begin(struct symbol_layout *layout, const struct report *report,
				      FILE *out)
{
	const struct cost_table *symbols = &report->symbols;
	*layout = (struct symbol_layout){ .report = report, .out = out, .address_digits = 8 };
	TRY(report_totals(report, &layout->totals));
	TRY(find_mixed_class(report, &layout->shows_application));
	for (uint32_t row = 1; row <= symbols->keys.count; row++) {
		if (!report_reaches_threshold(report, cost_table_costs(symbols, row),
					      layout->totals))
			continue;
		struct cost_key key = cost_table_key(symbols, row);
		const struct view_function *function = view_function(report->view, key.second);
		layout->shows_image |= function->image != key.first;
		if (function->address > UINT32_MAX)
			layout->address_digits = 16;
		TRY(vector_push(&layout->rows, row));
	}
	vector_sort(&layout->rows, compare_rows, (void *)report);
	if (!report->options->no_header)
		print_titles(layout);
	return NULL;
}

void symbol_layout_deinit(struct symbol_layout *layout)
{
	free(layout->rows.items);
	free(layout->totals);
}

struct opa_error *write_symbol_list(const struct report *report, FILE *out)
{
	AUTO(symbol_layout_deinit) struct symbol_layout layout = { 0 };
	TRY(symbol_layout_begin(&layout, report, out));
	AUTO_FREE struct cost *running = NULL;
	TRY(ALLOCATE(running, (size_t)report->classes.count));
	for (size_t i = 0; i < layout.rows.count; i++) {
		struct symbol_line line = {
			.row = layout.rows.items[i],
			.costs = cost_table_costs(&report->symbols, layout.rows.items[i]),
			.totals = layout.totals,
			.running = running,
		};
		symbol_layout_print(&layout, &line);
	}
	return NULL;
}
