/* Counts of samples that are in proportion to the weights, for formats that hold only counts. */
#include "common/sort.h"
#include "convert/view/view.h"

#include <math.h>

/** Numbers the locations, so that those of an image and of a function are next to one another. */
static struct opa_error *rank_locations(const struct view *view, uint32_t **ret)
{
	size_t count = (size_t)opa_count(view->profile, OPA_LOCATIONS) + 1;
	AUTO_FREE struct keyed *order = NULL;
	TRY(ALLOCATE(order, count));
	for (opa_index i = 0; i < count; i++)
		order[i] = (struct keyed){ view->places[i].address, i };
	TRY(sort_keyed(order, count));
	for (size_t i = 0; i < count; i++)
		order[i].key = view_function_at(view, order[i].item);
	TRY(sort_keyed(order, count));
	TRY(ALLOCATE(*ret, count));
	for (uint32_t i = 0; i < count; i++)
		(*ret)[order[i].item] = i;
	return NULL;
}

struct opa_error *view_weigh_counts(struct view *view, uint32_t measure)
{
	struct measure *weighed = &view->measures.items[measure];
	struct cost total = weighed->total;
	if (!weighed->weights_differ || total.count <= 0 || total.weight <= 0)
		return NULL;
	AUTO_FREE uint32_t *ranks = NULL;
	TRY(rank_locations(view, &ranks));
	AUTO_FREE keyed_vector order = { 0 };
	for (opa_index i = 1; i <= opa_count(view->profile, OPA_SAMPLES); i++) {
		const struct opa_sample *sample = &opa_samples(view->profile)[i];
		if (view->measure_of_event[sample->event] != measure)
			continue;
		if (sample->count < 0 || sample->weight < 0)
			return NULL;
		TRY(vector_push(&order, (struct keyed){ ranks[view_leaf(view, sample)], i }));
	}
	TRY(sort_keyed(order.items, order.count));

	// Rounding the running sum, and not each count, keeps any stretch of samples within 1.
	weighed->count_weight = (double)total.weight / (double)total.count;
	struct cost given = { 0 };
	// The count is no part of a row's key, so it may change.
	struct opa_sample *samples = (struct opa_sample *)opa_samples(view->profile);
	for (size_t i = 0; i < order.count; i++) {
		struct opa_sample *sample = &samples[order.items[i].item];
		given.weight += sample->weight;
		double due = round((double)given.weight / weighed->count_weight);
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
