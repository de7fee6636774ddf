#include "convert/report/arcs.h"

#include "common/prefetch.h"
#include "convert/report/stack_sums.h"

static struct opa_error *add_stored_arc(struct report *report, const struct opa_arc *arc,
					struct report_arcs *arcs)
{
	const struct view *view = report->view;
	uint32_t caller = view_function_at(view, arc->caller), row;
	struct report_slot slot;
	// Stored arcs count every level, so those of a whole unnamed image would dwarf the rest.
	if (!report_place_arc(report, arc, &slot) ||
	    (arc->kind == OPA_ARC_SAMPLED && view_function(view, caller)->kind == FUNCTION_IMAGE))
		return NULL;
	// OProfile lists both ends under the caller's image when images count as applications.
	if (report->options->merge & MERGE_LIB && arc->kind == OPA_ARC_SAMPLED)
		slot.application = view_function(view, caller)->image;
	struct cost_key key;
	TRY(report_row(report, slot.application, caller, &key.first));
	TRY(report_row(report, slot.application, view_function_at(view, arc->callee), &key.second));
	TRY(cost_table_row(&arcs->table, key, &row));
	cost_add(&cost_table_costs(&arcs->table, row)[slot.column], view_arc_cost(view, arc));
	arcs->counts_calls |= arc->kind == OPA_ARC_CALLS;
	return NULL;
}

struct opa_error *report_find_arcs(struct report *report, struct report_arcs *arcs)
{
	const struct opa_profile *profile = report->view->profile;
	cost_table_init(&arcs->table, report->classes.count);
	TRY(report_sum_stacks(report, SUM_ARCS, &arcs->table));
	for (opa_index i = 1; i <= opa_count(profile, OPA_ARCS); i++)
		TRY(add_stored_arc(report, &opa_arcs(profile)[i], arcs));
	const struct intern *keys = &arcs->table.keys;
	uint32_t rows = report->symbols.keys.count;
	TRY(buckets_init(&arcs->callers, owners_in(keys, offsetof(struct cost_key, second), rows)));
	return buckets_init(&arcs->callees,
			    owners_in(keys, offsetof(struct cost_key, first), rows));
}

void report_arcs_deinit(struct report_arcs *arcs)
{
	cost_table_deinit(&arcs->table);
	buckets_deinit(&arcs->callers);
	buckets_deinit(&arcs->callees);
}

struct opa_error *report_list_neighbours(const struct report *report,
					 const struct report_arcs *arcs, uint32_t row, bool callers,
					 neighbour_vector *ret)
{
	struct bucket own = bucket_of(callers ? &arcs->callers : &arcs->callees, row);
	ret->count = 0;
	for (size_t i = 0; i < own.count; i++) {
		uint32_t arc = own.items[i];
		struct cost_key key = cost_table_key(&arcs->table, arc);
		struct neighbour neighbour = { .row = callers ? key.first : key.second,
					       .costs = cost_table_costs(&arcs->table, arc) };
		prefetch(neighbour.costs);
		TRY(vector_push(ret, neighbour));
	}
	struct neighbour self = { row, true, cost_table_costs(&report->symbols, row) };
	return callers ? NULL : vector_push(ret, self);
}
