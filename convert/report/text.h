/* The pieces of opreport's text. */
#ifndef CONVERT_REPORT_TEXT_H
#define CONVERT_REPORT_TEXT_H

#include "convert/report/report.h"

struct short_text {
	char text[32];
};

/** A share of @p total, in seven characters. */
struct short_text format_percent(int64_t part, int64_t total);

/** The lines that say what was counted, and on what. */
struct opa_error *write_heading(struct report *report, FILE *out);

struct opa_error *write_image_summary(const struct report *report, FILE *out);
struct opa_error *write_symbol_list(const struct report *report, FILE *out);
struct opa_error *write_call_graph(struct report *report, FILE *out);

/** How the rows of report->symbols are printed. */
struct symbol_layout {
	const struct report *report;
	FILE *out;
	u32_vector rows; ///< Those that reach the threshold, in order.
	struct cost *totals;
	bool shows_image;
	bool shows_application;
	int address_digits;
};

/** Chooses the rows and columns, and prints the titles. @p layout must be zeroed. */
struct opa_error *symbol_layout_begin(struct symbol_layout *layout, const struct report *report,
				      FILE *out);
void symbol_layout_deinit(struct symbol_layout *layout);

struct symbol_line {
	uint32_t row;
	const struct cost *costs;
	const struct cost *totals;
	struct cost *running; ///< With --accumulated, the costs are added to these.
	const char *indent;
	const char *suffix;
};

void symbol_layout_print(const struct symbol_layout *layout, const struct symbol_line *line);

/** Orders two rows of report->symbols by their names and addresses. */
int compare_symbol_names(const struct report *report, uint32_t first, uint32_t second);

#endif
