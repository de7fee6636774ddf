#include "convert/report/report.h"

#include "common/text.h"
#include "format/wall_clock.h"

#include <math.h>
#include <sys/param.h>

struct opa_error *report_row(struct report *report, opa_index application, uint32_t function,
			     uint32_t *ret)
{
	if (!application)
		application = view_function(report->view, function)->image;
	struct cost_key key = { report->image_alias[application],
				report->function_alias[function] };
	uint32_t *last = &report->last_rows[function];
	if (!*last || cost_table_key(&report->symbols, *last).first != key.first)
		TRY(cost_table_row(&report->symbols, key, last));
	*ret = *last;
	return NULL;
}

bool report_totals_include(const struct report *report, const struct opa_sample *sample)
{
	// A chosen function's total includes others, so there the whole must not shrink.
	return report->options->inclusive ||
	       report->is_chosen[view_function_at(report->view, view_leaf(report->view, sample))];
}

struct opa_error *report_add_sample(struct report *report, const struct opa_sample *sample)
{
	const struct view *view = report->view;
	struct report_slot slot;
	if (!report_place(report, sample, &slot))
		return NULL;
	opa_index leaf = view_leaf(view, sample);
	uint32_t function = report->options->inclusive ? view_innermost(view, leaf)->function
						       : view_function_at(view, leaf);
	uint32_t row;
	TRY(report_row(report, slot.application, function, &row));
	struct cost cost = view_cost(view, sample);
	cost_add(&cost_table_costs(&report->symbols, row)[slot.column], cost);
	struct report_class *class =
		intern_row(&report->classes, report->class_of_column.items[slot.column]);
	if (report_totals_include(report, sample))
		cost_add(&class->total, cost);
	return NULL;
}

void report_clear(struct report *report)
{
	memset(report->last_rows, 0,
	       ((size_t)report->view->functions.count + 1) * sizeof(*report->last_rows));
	cost_table_deinit(&report->symbols);
	cost_table_init(&report->symbols, report->classes.count);
	for (uint32_t i = 1; i <= report->classes.count; i++)
		((struct report_class *)intern_row(&report->classes, i))->total =
			(struct cost){ 0 };
}

struct opa_error *report_init(struct report *report, struct view *view,
			      const struct report_options *options)
{
	report->view = view;
	report->options = options;
	for (uint32_t i = 0; options->xml && i < view->measures.count; i++)
		TRY(view_weigh_counts(view, i));
	TRY(report_choose_functions(report));
	TRY(report_alias_builds(report));
	TRY(report_find_classes(report));
	TRY(ALLOCATE(report->last_rows, (size_t)view->functions.count + 1));
	cost_table_init(&report->symbols, report->classes.count);
	for (opa_index i = 1; i <= opa_count(view->profile, OPA_SAMPLES); i++)
		TRY(report_add_sample(report, &opa_samples(view->profile)[i]));
	return NULL;
}

void report_deinit(struct report *report)
{
	intern_deinit(&report->classes);
	free(report->class_of_column.items);
	cost_table_deinit(&report->symbols);
	intern_deinit(&report->slots);
	free(report->slot_of_sample);
	free(report->last_rows);
	free(report->is_chosen);
	free(report->measure_alias);
	free(report->function_alias);
	free(report->image_alias);
}

struct opa_error *report_totals(const struct report *report, struct cost **ret)
{
	TRY(ALLOCATE(*ret, (size_t)report->classes.count));
	for (size_t i = 0; i < report->classes.count; i++)
		(*ret)[i] = report_column(report, i)->total;
	return NULL;
}

int report_count_digits(const struct report *report)
{
	int64_t greatest = 0;
	for (size_t i = 0; i < report->classes.count; i++)
		if (is_wall_clock(report->view->profile, &report_measure(report, i)->event))
			greatest = MAX(greatest, report_column(report, i)->total.count);
	return (int)strlen(text_decimal(&(struct number_text){ 0 }, greatest));
}

bool report_reaches_threshold(const struct report *report, const struct cost *costs,
			      const struct cost *totals)
{
	double threshold = report->options->threshold;
	for (size_t i = 0; i < report->classes.count; i++)
		if (fabs(share_of(costs[i], totals[i])) >= threshold)
			return true;
	return false;
}

const char *report_image_name(const struct report *report, opa_index image)
{
	return report->options->long_filenames ? report->view->image_paths[image]
					       : view_image_name(report->view, image);
}
