#include "convert/report/columns.h"

#include "common/text.h"
#include "convert/report/text.h"

#include <inttypes.h>
#include <math.h>
#include <sys/param.h>

enum {
	NUMBER_WIDTH = 9,
	RUNNING_COUNT_WIDTH = 14,
	RUNNING_PERCENT_WIDTH = 11,
	CHANGE_WIDTH = 10,
	SOURCE_WIDTH = 28,
	NAME_WIDTH = 25,
};

/** A field's padding waits for the next field, so that no line ends in spaces. */
struct fields {
	FILE *out;
	int padding;
};

static void begin_field(const struct fields *fields)
{
	for (int i = 0; i < fields->padding; i++)
		putc_unlocked(' ', fields->out);
}

/** A field that fills its width is followed by one space, and pushes the rest along. */
#define print_field(fields, width, ...)                                                            \
	do {                                                                                       \
		begin_field(fields);                                                               \
		int printed_ = fprintf((fields)->out, __VA_ARGS__);                                \
		(fields)->padding = MAX((width)-printed_, 1);                                      \
	} while (0)

static void print_text(struct fields *fields, int width, const char *text)
{
	begin_field(fields);
	fputs_unlocked(text, fields->out);
	fields->padding = MAX(width - (int)strlen(text), 1);
}

static void print_count(struct fields *fields, int width, int64_t count)
{
	print_text(fields, width, text_decimal(&(struct number_text){ 0 }, count));
}

/** Counts of nanoseconds need more than the usual width. */
static int count_width(const struct listing *listing)
{
	return MAX(NUMBER_WIDTH, listing->count_digits + 1);
}

void print_column_titles(const struct listing *listing, FILE *out)
{
	const struct report_options *options = listing->report->options;
	struct fields fields = { .out = out };
	if (options->no_header)
		return;
	if (options->show_address)
		print_text(&fields, NUMBER_WIDTH, "vma");
	for (size_t i = 0; i < listing->report->classes.count; i++) {
		print_text(&fields, count_width(listing), "samples");
		if (options->accumulated)
			print_text(&fields, RUNNING_COUNT_WIDTH, "cum. samples");
		print_text(&fields, NUMBER_WIDTH, "%");
		if (options->accumulated)
			print_text(&fields, RUNNING_PERCENT_WIDTH, "cum. %");
		if (options->inclusive) {
			print_text(&fields, count_width(listing), "total");
			print_text(&fields, NUMBER_WIDTH, "total %");
		}
		if (listing->shows_changes)
			print_text(&fields, CHANGE_WIDTH, "diff %");
	}
	if (options->debug_info)
		print_text(&fields, SOURCE_WIDTH, "linenr info");
	if (listing->shows_image)
		print_text(&fields, NAME_WIDTH, "image name");
	if (listing->shows_application)
		print_text(&fields, NAME_WIDTH, "app name");
	print_text(&fields, 0, "symbol name\n");
}

static void print_change(struct fields *fields, double change)
{
	if (isinf(change))
		print_text(fields, CHANGE_WIDTH, change > 0 ? "+++" : "---");
	else
		print_text(fields, CHANGE_WIDTH, format_share(change, true).text);
}

static void print_class(struct fields *fields, const struct listing *listing,
			const struct symbol_line *line, size_t column)
{
	bool accumulated = listing->report->options->accumulated;
	const struct listed *symbol = line->symbol;
	struct cost cost = line->costs[column], *running = &line->running[column];
	int64_t total = line->totals[column].weight;
	if (!symbol->is_gone)
		cost_add(running, cost);
	print_count(fields, count_width(listing), cost.count);
	if (accumulated)
		print_count(fields, RUNNING_COUNT_WIDTH, running->count);
	print_text(fields, NUMBER_WIDTH,
		   symbol->is_gone ? "---" : format_percent(cost.weight, total).text);
	if (accumulated)
		print_text(fields, RUNNING_PERCENT_WIDTH,
			   format_percent(running->weight, total).text);
	if (symbol->inclusive) {
		print_count(fields, count_width(listing), symbol->inclusive[column].count);
		print_text(fields, NUMBER_WIDTH,
			   format_percent(symbol->inclusive[column].weight, total).text);
	}
	if (symbol->changes)
		print_change(fields, symbol->changes[column]);
}

static void print_source(struct fields *fields, struct source_line source)
{
	if (*source.file)
		print_field(fields, SOURCE_WIDTH, "%s:%u", source.file, source.line);
	else
		print_text(fields, SOURCE_WIDTH, "(no location information)");
}

void print_symbol_line(const struct listing *listing, const struct symbol_line *line, FILE *out)
{
	const struct report_options *options = listing->report->options;
	const struct listed *symbol = line->symbol;
	struct fields fields = { out, line->is_indented ? 2 : 0 };
	if (options->show_address)
		print_field(&fields, NUMBER_WIDTH, "%0*" PRIx64, listing->address_digits,
			    symbol->address);
	for (size_t i = 0; i < listing->report->classes.count; i++)
		print_class(&fields, listing, line, i);
	if (options->debug_info)
		print_source(&fields, symbol->source);
	if (symbol->name) {
		if (listing->shows_image)
			print_text(&fields, NAME_WIDTH, symbol->image);
		if (listing->shows_application)
			print_text(&fields, NAME_WIDTH, symbol->application);
		print_text(&fields, 0, symbol->name);
	}
	fputs(line->is_self ? " [self]\n" : "\n", out);
}
