/* Printing the lines of a list of functions. */
#ifndef CONVERT_REPORT_COLUMNS_H
#define CONVERT_REPORT_COLUMNS_H

#include "convert/report/listing.h"

struct symbol_line {
	const struct listed *symbol; ///< One with no name is an address, and has no name columns.
	const struct cost *costs;
	const struct cost *totals;
	struct cost *running; ///< The costs are added to these, for --accumulated.
	bool is_indented;
	bool is_self;
};

/** Unless the options say not to. */
void print_column_titles(const struct listing *listing, FILE *out);
void print_symbol_line(const struct listing *listing, const struct symbol_line *line, FILE *out);

/** Prints the line of a function that is shown, with its own costs. */
static inline void print_entry(const struct listing *listing, const struct listed *symbol,
			       struct cost *running, FILE *out)
{
	struct symbol_line line = { symbol, symbol->costs, listing->totals, .running = running };
	print_symbol_line(listing, &line, out);
}

#endif
