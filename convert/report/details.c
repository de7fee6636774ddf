#include "convert/report/details.h"

static int compare_details(const void *left, const void *right, void *table)
{
	const struct detail *a = intern_row(table, *(const uint32_t *)left);
	const struct detail *b = intern_row(table, *(const uint32_t *)right);
	return COMPARE(a->row, b->row) ?: COMPARE(a->address, b->address) ?:
	       COMPARE(a->column, b->column);
}

static struct opa_error *add_sample(struct report *report, const struct opa_sample *sample,
				    struct intern *table)
{
	const struct view *view = report->view;
	struct report_slot slot;
	if (!report_place(report, sample, &slot))
		return NULL;
	struct detail key = { .column = slot.column, .location = view_leaf(view, sample) }, *detail;
	key.address = view->places[key.location].address;
	TRY(report_row(report, slot.application, view_function_at(view, key.location), &key.row));
	TRY(intern_get(table, &key, &detail));
	cost_add(&detail->cost, view_cost(view, sample));
	return NULL;
}

struct opa_error *report_find_details(struct report *report, struct report_details *details)
{
	const struct opa_profile *profile = report->view->profile;
	details->table = INTERN_OF(struct detail, column);
	for (opa_index i = 1; i <= opa_count(profile, OPA_SAMPLES); i++)
		TRY(add_sample(report, &opa_samples(profile)[i], &details->table));
	for (uint32_t i = 1; i <= details->table.count; i++)
		TRY(vector_push(&details->order, i));
	vector_sort(&details->order, compare_details, &details->table);

	uint32_t rows = report->symbols.keys.count;
	TRY(ALLOCATE(details->ends, (size_t)rows + 1));
	for (size_t i = 0; i < details->order.count; i++)
		details->ends[detail_at(details, i)->row]++;
	for (uint32_t row = 1; row <= rows; row++)
		details->ends[row] += details->ends[row - 1];
	return NULL;
}

void report_details_deinit(struct report_details *details)
{
	intern_deinit(&details->table);
	free(details->order.items);
	free(details->ends);
}
