/* The report without -l: each application, and the images that it spent its time in. */
#include "convert/report/text.h"

#include <inttypes.h>
#include <math.h>

enum {
	TITLE_WIDTH = 17
};

struct summary {
	const struct report *report;
	FILE *out;
	struct cost_table applications; ///< By application and 0.
	struct cost_table images;	///< By row of applications, and image.
	struct cost *totals;
};

static void summary_deinit(struct summary *summary)
{
	cost_table_deinit(&summary->applications);
	cost_table_deinit(&summary->images);
	free(summary->totals);
}

static void print_title(const struct report *report, const struct report_class *class, FILE *out)
{
	const struct measure *measure = &report->view->measures.items[class->measure];
	char title[64];
	if (report->axis == AXIS_CPU)
		snprintf(title, sizeof(title), "cpu:%d", (int)(class->cpu - 1));
	else if (report->axis == AXIS_TID)
		snprintf(title, sizeof(title), "tid:%d", (int)(class->tid - 1));
	else if (report->axis == AXIS_TGID)
		snprintf(title, sizeof(title), "tgid:%d", (int)(class->tgid - 1));
	else if ((measure->event.period && !measure->periods_differ) || measure_is_timer(measure))
		snprintf(title, sizeof(title), "%.20s:%" PRIu64, measure->label,
			 measure->event.period);
	else
		snprintf(title, sizeof(title), "%.20s", measure->label);

	if (strlen(title) > TITLE_WIDTH) {
		size_t kept = TITLE_WIDTH - strlen("...");
		// Never in the middle of a UTF-8 character.
		while (((unsigned char)title[kept] & 0xc0) == 0x80)
			kept--;
		memcpy(title + kept, "...", sizeof("..."));
	}
	fprintf(out, "%*s|", TITLE_WIDTH, title);
}

static void print_titles(const struct summary *summary, const char *indent)
{
	const struct report *report = summary->report;
	if (report->options->no_header)
		return;
	for (int line = 0; line < 3; line++) {
		fputs(indent, summary->out);
		for (size_t i = 0; i < report->classes.count; i++) {
			if (line == 0)
				print_title(report, report_column(report, i), summary->out);
			else
				fputs(line == 1 ? "  samples|      %|" : "------------------",
				      summary->out);
		}
		fputc('\n', summary->out);
	}
}

static void print_row(const struct summary *summary, const char *indent, const struct cost *costs,
		      const struct cost *totals, opa_index image)
{
	fputs(indent, summary->out);
	for (size_t i = 0; i < summary->report->classes.count; i++)
		fprintf(summary->out, "%9" PRId64 " %s ", costs[i].count,
			format_percent(costs[i].weight, totals[i].weight).text);
	fprintf(summary->out, "%s\n", report_image_name(summary->report, image));
}

static int compare_shares(const struct report *report, const struct cost_table *table,
			  uint32_t first, uint32_t second)
{
	int order = COMPARE(cost_table_costs(table, second)->weight,
			    cost_table_costs(table, first)->weight);
	return report->options->reverse ? -order : order;
}

/**
 * Where OProfile would have met an image: class by class, and in each the folders of anonymous
 * memory, then of kernel code that has no path, and then of files.
 */
static size_t order_met(const struct summary *summary, uint32_t row)
{
	const struct view *view = summary->report->view;
	opa_index image = cost_table_key(&summary->images, row).second;
	uint32_t kind = opa_images(view->profile)[image].kind;
	size_t column = 0, folder = 2;
	while (column < summary->images.columns &&
	       !cost_table_costs(&summary->images, row)[column].count)
		column++;
	if (kind == OPA_IMAGE_VDSO || kind == OPA_IMAGE_JIT || kind == OPA_IMAGE_ANONYMOUS)
		folder = 0;
	else if (kind != OPA_IMAGE_FILE &&
		 strrchr(view->image_paths[image], '/') == view->image_paths[image])
		folder = 1;
	return 3 * column + folder;
}

/** By application, and within one by image. Of equal images, the application's own is first. */
static int compare_image_rows(const void *left, const void *right, void *context)
{
	const struct summary *summary = context;
	const struct cost_table *images = &summary->images, *applications = &summary->applications;
	const char **paths = summary->report->view->image_paths;
	uint32_t first = *(const uint32_t *)left, second = *(const uint32_t *)right;
	struct cost_key a = cost_table_key(images, first), b = cost_table_key(images, second);
	opa_index a_application = cost_table_key(applications, a.first).first;
	opa_index b_application = cost_table_key(applications, b.first).first;
	if (a.first != b.first)
		return compare_shares(summary->report, applications, a.first, b.first) ?:
		       strcmp(paths[a_application], paths[b_application]) ?: COMPARE(a.first, b.first);
	return compare_shares(summary->report, images, first, second) ?:
	       COMPARE(a.second != a_application, b.second != b_application) ?:
	       COMPARE(order_met(summary, first), order_met(summary, second)) ?:
	       strcmp(paths[a.second], paths[b.second]);
}

static void print_application(const struct summary *summary, const uint32_t *rows, size_t count)
{
	struct cost_key first = cost_table_key(&summary->images, rows[0]);
	opa_index application = cost_table_key(&summary->applications, first.first).first;
	const struct cost *costs = cost_table_costs(&summary->applications, first.first);
	// As in OProfile, the first class decides, as it does the order.
	if (fabs(share_of(*costs, *summary->totals)) < summary->report->options->threshold)
		return;
	print_row(summary, "", costs, summary->totals, application);
	if (count == 1 && first.second == application)
		return;

	print_titles(summary, "\t");
	for (size_t i = 0; i < count; i++)
		print_row(summary, "\t", cost_table_costs(&summary->images, rows[i]),
			  summary->report->options->global_percent ? summary->totals : costs,
			  cost_table_key(&summary->images, rows[i]).second);
}

static struct opa_error *sum_symbols(struct summary *summary)
{
	const struct cost_table *symbols = &summary->report->symbols;
	for (uint32_t row = 1; row <= symbols->keys.count; row++) {
		struct cost_key key = cost_table_key(symbols, row);
		if (!summary->report->is_chosen[key.second])
			continue;
		opa_index image = report_image(summary->report, row);
		uint32_t whole, part;
		TRY(cost_table_row(&summary->applications, (struct cost_key){ key.first, 0 },
				   &whole));
		TRY(cost_table_row(&summary->images, (struct cost_key){ whole, image }, &part));
		const struct cost *costs = cost_table_costs(symbols, row);
		costs_add(cost_table_costs(&summary->applications, whole), costs, symbols->columns);
		costs_add(cost_table_costs(&summary->images, part), costs, symbols->columns);
	}
	return NULL;
}

struct opa_error *write_image_summary(const struct report *report, FILE *out)
{
	AUTO(summary_deinit) struct summary summary = { .report = report, .out = out };
	cost_table_init(&summary.applications, report->classes.count);
	cost_table_init(&summary.images, report->classes.count);
	TRY(report_totals(report, &summary.totals));
	TRY(sum_symbols(&summary));

	AUTO_FREE u32_vector rows = { 0 };
	for (uint32_t row = 1; row <= summary.images.keys.count; row++)
		TRY(vector_push(&rows, row));
	vector_sort(&rows, compare_image_rows, &summary);

	print_titles(&summary, "");
	for (size_t first = 0, end; first < rows.count; first = end) {
		uint32_t application = cost_table_key(&summary.images, rows.items[first]).first;
		for (end = first + 1; end < rows.count; end++)
			if (cost_table_key(&summary.images, rows.items[end]).first != application)
				break;
		print_application(&summary, rows.items + first, end - first);
	}
	return NULL;
}
