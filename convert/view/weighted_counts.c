/* Counts of samples that are in proportion to the weights, for formats that hold only counts. */
#include "convert/view/view.h"

#include <math.h>

/** Puts the samples of an image, of a function and of an address next to one another. */
static int compare_samples(const void *left, const void *right, void *context)
{
	const struct view *view = context;
	opa_index first = *(const opa_index *)left, second = *(const opa_index *)right;
	opa_index a = view_leaf(view, &opa_samples(view->profile)[first]);
	opa_index b = view_leaf(view, &opa_samples(view->profile)[second]);
	return COMPARE(view_function_at(view, a), view_function_at(view, b)) ?:
	       COMPARE(view->places[a].address, view->places[b].address) ?: COMPARE(first, second);
}

struct opa_error *view_weigh_counts(struct view *view, uint32_t index)
{
	struct measure *measure = &view->measures.items[index];
	struct cost total = measure->total;
	if (!measure->weights_differ || total.count <= 0 || total.weight <= 0)
		return NULL;
	AUTO_FREE u32_vector order = { 0 };
	for (opa_index i = 1; i <= opa_count(view->profile, OPA_SAMPLES); i++) {
		const struct opa_sample *sample = &opa_samples(view->profile)[i];
		if (view->measure_of_event[sample->event] != index)
			continue;
		if (sample->count < 0 || sample->weight < 0)
			return NULL;
		TRY(vector_push(&order, i));
	}
	vector_sort(&order, compare_samples, view);

	// Rounding the running sum, and not each count, keeps any stretch of samples within 1.
	measure->count_weight = (double)total.weight / (double)total.count;
	struct cost given = { 0 };
	// The count is no part of a row's key, so it may change.
	struct opa_sample *samples = (struct opa_sample *)opa_samples(view->profile);
	for (size_t i = 0; i < order.count; i++) {
		struct opa_sample *sample = &samples[order.items[i]];
		given.weight += sample->weight;
		double due = round((double)given.weight / measure->count_weight);
		bool is_all = given.weight == total.weight || due >= (double)total.count;
		sample->count = (is_all ? total.count : (int64_t)due) - given.count;
		given.count += sample->count;
	}
	return NULL;
}

struct cost view_arc_cost(const struct view *view, const struct opa_arc *arc)
{
	struct cost cost = { arc->count, arc->count * view_arc_period(view->profile, arc) };
	double each = view->measures.items[view->measure_of_event[arc->event]].count_weight;
	if (each >= 1 && arc->kind == OPA_ARC_SAMPLED && cost.count > 0)
		cost.count = (int64_t)fmin(round((double)cost.weight / each), 0x1p62) ?: 1;
	return cost;
}
