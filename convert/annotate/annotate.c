#include "convert/annotate/annotate.h"

#include "common/text.h"
#include "convert/report/text.h"

#include <inttypes.h>
#include <sys/param.h>

enum {
	LEAST_COUNT_WIDTH = 6,
	/** A space, a percentage and a space; and one more between classes. */
	MARGIN_AFTER_COUNT = 10,
};

static struct opa_error *describe_counting(struct report *report, char **ret)
{
	size_t size;
	FILE *out = open_memstream(ret, &size);
	if (!out)
		return error_no_memory();
	struct opa_error *error = write_heading(report, out);
	return fclose(out) && !error ? error_no_memory() : error;
}

static void print_intent(const struct annotator *annotator, FILE *out)
{
	const struct report_options *choice = annotator->report->options;
	// A pattern must not end the comment. In its quotes, a shell reads it the same either way.
	fputs(" * Command line: ", out);
	for (const char *next = choice->title; *next; next++) {
		putc(*next, out);
		if (strncmp(next, "*/", 2) == 0)
			fputs("''", out);
	}
	fputs("\n * \n", out);
	if (annotator->options->assembly)
		fprintf(out, " * Assembly%s, with the samples of each instruction\n",
			annotator->options->source ? " and source" : "");
	else
		fputs(" * Source, with the samples of each line\n", out);
	if (choice->inclusive)
		fputs(" * Each call includes the samples of all that it leads to\n", out);
	if (annotator->options->has_context)
		fprintf(out,
			" * Only those with samples, at least %g%% of all, and %" PRIu32
			" on either side\n",
			choice->threshold, annotator->options->context);
	else if (choice->threshold > 0)
		fprintf(out, " * Only %s with at least %g%% of the samples\n",
			annotator->options->assembly ? "functions" : "files", choice->threshold);
	fputs(" * \n", out);
}

static struct opa_error *make_heading(struct annotator *annotator)
{
	AUTO_FREE char *counting = NULL;
	TRY(describe_counting(annotator->report, &counting));
	size_t size;
	FILE *out = open_memstream(&annotator->heading, &size);
	if (!out)
		return error_no_memory();
	fputs("/* \n", out);
	print_intent(annotator, out);
	for (struct cursor lines = cursor_over(bytes_of(counting), false); lines.left;) {
		struct opa_bytes line = cursor_until(&lines, '\n');
		fprintf(out, " * %.*s\n", BYTES_FORMAT(line));
	}
	fputs(" */\n", out);
	return fclose(out) ? error_no_memory() : NULL;
}

struct opa_error *annotator_init(struct annotator *annotator, struct report *report,
				 const struct annotate_options *options, struct notices *notices)
{
	*annotator = (struct annotator){
		.report = report,
		.view = report->view,
		.options = options,
		.notices = notices,
		.columns = report->classes.count,
		.count_width = MAX(LEAST_COUNT_WIDTH, report_count_digits(report)),
	};
	TRY(report_totals(report, &annotator->totals));
	TRY(contents_create(report->view->profile, &report->view->options->search, notices,
			    &annotator->contents));
	return make_heading(annotator);
}

void annotator_deinit(struct annotator *annotator)
{
	contents_destroy(annotator->contents);
	free(annotator->totals);
	free(annotator->heading);
}

char annotator_mark(const struct annotator *annotator, const struct cost *costs)
{
	return costs && report_reaches_threshold(annotator->report, costs, annotator->totals)
		       ? LINE_IS_HOT
		       : 0;
}

bool annotator_widen_marks(const struct annotator *annotator, char_vector *marks)
{
	size_t context = annotator->options->context, end = 0;
	for (size_t hot = 0; hot < marks->count; hot++) {
		if (!(marks->items[hot] & LINE_IS_HOT))
			continue;
		size_t start = MAX(end, hot - MIN(hot, context));
		end = hot + 1 + MIN(context, marks->count - hot - 1);
		for (size_t i = start; i < end; i++)
			marks->items[i] |= LINE_IS_SHOWN;
	}
	return end > 0;
}

void annotator_print_costs(const struct annotator *annotator, const struct cost *costs, FILE *out)
{
	for (size_t i = 0; i < annotator->columns; i++)
		fprintf(out, "%*" PRId64 " %s", annotator->count_width, costs[i].count,
			format_percent(costs[i].weight, annotator->totals[i].weight).text);
}

void annotator_print_margin(const struct annotator *annotator, const struct cost *costs, FILE *out)
{
	int columns = (int)annotator->columns;
	int width = (annotator->count_width + MARGIN_AFTER_COUNT) * columns;
	if (costs)
		annotator_print_costs(annotator, costs, out);
	fprintf(out, "%*s", costs ? 2 * columns : width, ":");
}

void print_keeping_tabs(FILE *out, struct opa_bytes text)
{
	size_t start = 0;
	for (size_t i = 0; i < text.size; i++) {
		if (text.data[i] == '\t' || text.data[i] == '\f') {
			text_print(out, bytes_at(text.data + start, i - start));
			putc(text.data[i], out);
			start = i + 1;
		}
	}
	text_print(out, bytes_at(text.data + start, text.size - start));
}

struct share_text annotator_share(const struct annotator *annotator, int64_t count)
{
	double share = percent_of((double)count,
				  (double)costs_count(annotator->totals, annotator->columns));
	bool overlaps = annotator->report->options->inclusive;
	struct share_text result;
	snprintf(result.text, sizeof(result.text), "%s%.1f%%", overlaps ? "up to " : "",
		 overlaps ? MIN(share, 100) : share);
	return result;
}
