#include "convert/report/arcs.h"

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

static struct opa_error *link_arcs(const struct cost_table *arcs, uint32_t symbol_count,
				   bool by_callee, struct arc_lists *lists)
{
	TRY(ALLOCATE(lists->first, (size_t)symbol_count + 1));
	TRY(ALLOCATE(lists->next, (size_t)arcs->keys.count + 1));
	for (uint32_t arc = 1; arc <= arcs->keys.count; arc++) {
		struct cost_key key = cost_table_key(arcs, arc);
		uint32_t *first = &lists->first[by_callee ? key.second : key.first];
		lists->next[arc] = *first;
		*first = arc;
	}
	return NULL;
}

struct opa_error *report_find_arcs(struct report *report, struct report_arcs *arcs)
{
	const struct opa_profile *profile = report->view->profile;
	cost_table_init(&arcs->table, report->classes.count);
	TRY(report_sum_stacks(report, SUM_ARCS, &arcs->table));
	for (opa_index i = 1; i <= opa_count(profile, OPA_ARCS); i++)
		TRY(add_stored_arc(report, &opa_arcs(profile)[i], arcs));
	TRY(link_arcs(&arcs->table, report->symbols.keys.count, true, &arcs->callers));
	return link_arcs(&arcs->table, report->symbols.keys.count, false, &arcs->callees);
}

void report_arcs_deinit(struct report_arcs *arcs)
{
	cost_table_deinit(&arcs->table);
	free(arcs->callers.first);
	free(arcs->callers.next);
	free(arcs->callees.first);
	free(arcs->callees.next);
}

struct opa_error *report_list_neighbours(const struct report *report,
					 const struct report_arcs *arcs, uint32_t row, bool callers,
					 neighbour_vector *ret)
{
	const struct arc_lists *lists = callers ? &arcs->callers : &arcs->callees;
	ret->count = 0;
	for (uint32_t arc = lists->first[row]; arc; arc = lists->next[arc]) {
		struct cost_key key = cost_table_key(&arcs->table, arc);
		struct neighbour neighbour = { .row = callers ? key.first : key.second,
					       .costs = cost_table_costs(&arcs->table, arc) };
		TRY(vector_push(ret, neighbour));
	}
	struct neighbour self = { row, true, cost_table_costs(&report->symbols, row) };
	return callers ? NULL : vector_push(ret, self);
}
