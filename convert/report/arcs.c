#include "convert/report/arcs.h"

#include "convert/view/call_tree.h"

/** Groups samples by their slots, so that each node of a call tree belongs to one. */
static struct opa_error *group_samples(const struct report *report, struct intern *slots,
				       uint32_t **ret)
{
	const struct opa_profile *profile = report->view->profile;
	TRY(ALLOCATE(*ret, (size_t)opa_count(profile, OPA_SAMPLES) + 1));
	for (opa_index i = 1; i <= opa_count(profile, OPA_SAMPLES); i++) {
		struct report_slot slot;
		if (report_place(report, &opa_samples(profile)[i], &slot))
			TRY(intern_add(slots, &slot, &(*ret)[i]));
	}
	return NULL;
}

struct opa_error *report_find_arcs(struct report *report, struct cost_table *arcs)
{
	AUTO(intern_deinit) struct intern slots = INTERN_OF(struct report_slot, column);
	AUTO(intern_deinit) struct intern tree = { 0 };
	AUTO_FREE uint32_t *groups = NULL;
	TRY(group_samples(report, &slots, &groups));
	TRY(call_tree_build(report->view, &(struct call_tree_options){ .groups = groups }, &tree));

	AUTO_FREE uint32_t *symbol_of = NULL;
	AUTO_FREE uint32_t *arc_of = NULL;
	TRY(ALLOCATE(symbol_of, (size_t)tree.count + 1));
	TRY(ALLOCATE(arc_of, (size_t)tree.count + 1));
	for (uint32_t i = 1; i <= tree.count; i++) {
		const struct call_node *node = call_node(&tree, i);
		const struct report_slot *slot = intern_row(&slots, node->group);
		struct cost_key key = { report_application(report, slot->application,
							   node->function),
					node->function };
		TRY(cost_table_row(&report->symbols, key, &symbol_of[i]));
		if (node->parent)
			TRY(cost_table_row(
				arcs, (struct cost_key){ symbol_of[node->parent], symbol_of[i] },
				&arc_of[i]));
	}

	TRY(call_tree_keep_outermost(&tree, arc_of, arcs->keys.count));
	for (uint32_t i = 1; i <= tree.count; i++) {
		const struct call_node *node = call_node(&tree, i);
		const struct report_slot *slot = intern_row(&slots, node->group);
		if (arc_of[i])
			cost_add(&cost_table_costs(arcs, arc_of[i])[slot->column], node->total);
	}
	return NULL;
}
