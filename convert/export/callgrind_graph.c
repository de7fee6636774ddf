#include "convert/export/callgrind_graph.h"

#include "convert/view/call_tree.h"
#include "convert/view/cycles.h"

/** How deep in their stacks a function's samples have it, on average. */
struct depth {
	double sum;
	double samples;
};

static struct opa_error *charge(struct intern *entries, struct callgrind_entry key,
				struct cost cost)
{
	struct callgrind_entry *entry;
	TRY(intern_get(entries, &key, &entry));
	cost_add(&entry->cost, cost);
	return NULL;
}

struct callgrind_entry callgrind_entry_at(const struct view *view, opa_index location,
					  uint32_t frame_index, uint32_t measure)
{
	const struct view_frame *frame = &view->frames.items[frame_index];
	// callgrind_annotate would list the cost in another file as a function of its own.
	bool in_own_file = frame->file == view_function(view, frame->function)->source_file;
	return (struct callgrind_entry){
		.address = view->places[location].address,
		.function = frame->function,
		.line = in_own_file ? frame->line : 0,
		.measure = measure,
	};
}

static struct opa_error *add_own_costs(const struct export_job *job, struct intern *entries)
{
	const struct view *view = job->view;
	for (opa_index i = 1; i <= opa_count(view->profile, OPA_SAMPLES); i++) {
		const struct opa_sample *sample = &opa_samples(view->profile)[i];
		uint32_t measure = export_measure_of(job, sample);
		if (!measure)
			continue;
		if (sample->count < 0 || sample->weight < 0)
			return export_refuse_negative(job, "callgrind files");
		opa_index leaf = view_leaf(view, sample);
		uint32_t innermost =
			view->places[leaf].first_frame + view->places[leaf].frame_count - 1;
		TRY(charge(entries, callgrind_entry_at(view, leaf, innermost, measure),
			   view_cost(view, sample)));
	}
	return NULL;
}

static struct opa_error *add_calls(const struct view *view, const struct intern *tree,
				   const bool *has_arcs, struct intern *entries,
				   struct depth *depths)
{
	AUTO_FREE uint32_t *callees = NULL;
	AUTO_FREE uint32_t *levels = NULL;
	TRY(ALLOCATE(callees, (size_t)tree->count + 1));
	TRY(ALLOCATE(levels, (size_t)tree->count + 1));
	bool any_calls = false;
	for (uint32_t i = 1; i <= tree->count; i++) {
		callees[i] = call_node(tree, i)->function;
		levels[i] = levels[call_node(tree, i)->parent] + 1;
		any_calls |= levels[i] > 1;
	}
	TRY(call_tree_keep_outermost(tree, callees, view->functions.count));

	for (uint32_t i = 1; any_calls && i <= tree->count; i++) {
		const struct call_node *node = call_node(tree, i);
		if (!callees[i] || (!node->parent && has_arcs[node->group]))
			continue;
		struct callgrind_entry key = { .measure = node->group };
		if (node->parent)
			key = callgrind_entry_at(view, node->site, node->site_frame, node->group);
		key.callee = callees[i];
		TRY(charge(entries, key, node->total));
		depths[key.callee].sum += (double)levels[i] * ((double)node->total.count + 1);
		depths[key.callee].samples += (double)node->total.count + 1;
	}
	return NULL;
}

/** Within a cycle, calls that lead from a usually deeper function to a shallower one are cut. */
static struct opa_error *mark_cycle_closers(struct intern *entries, uint32_t function_count,
					    const struct depth *depths)
{
	AUTO_FREE edge_vector edges = { 0 };
	for (uint32_t i = 1; i <= entries->count; i++) {
		const struct callgrind_entry *entry = intern_row(entries, i);
		if (entry->function && entry->callee)
			TRY(vector_push(&edges,
					(struct graph_edge){ entry->function, entry->callee }));
	}
	AUTO_FREE uint32_t *component = NULL;
	TRY(ALLOCATE(component, (size_t)function_count + 1));
	TRY(find_cycles(&edges, function_count, component));

	for (uint32_t i = 1; i <= entries->count; i++) {
		struct callgrind_entry *entry = intern_row(entries, i);
		uint32_t from = entry->function, to = entry->callee;
		if (!from || !to || component[from] != component[to])
			continue;
		double from_depth = depths[from].sum / depths[from].samples;
		double to_depth = depths[to].sum / depths[to].samples;
		entry->closes_cycle = (COMPARE(from_depth, to_depth) ?: COMPARE(from, to)) > 0;
	}
	return NULL;
}

struct opa_error *callgrind_graph_build(const struct export_job *job, struct intern *entries)
{
	const struct view *view = job->view;
	*entries = INTERN_OF(struct callgrind_entry, measure);
	TRY(add_own_costs(job, entries));

	AUTO_FREE uint32_t *groups = NULL;
	AUTO(intern_deinit) struct intern tree = { 0 };
	AUTO_FREE struct depth *depths = NULL;
	TRY(export_groups(job, &groups));
	TRY(call_tree_build(view, &(struct call_tree_options){ groups, true, true }, &tree));
	TRY(ALLOCATE(depths, (size_t)view->functions.count + 1));
	AUTO_FREE bool *has_arcs = NULL;
	TRY(ALLOCATE(has_arcs, (size_t)job->measure_count + 1));
	for (uint32_t measure = 1; measure <= job->measure_count; measure++)
		has_arcs[measure] = export_callers_of(job, measure) == CALLERS_IN_ARCS;
	TRY(add_calls(view, &tree, has_arcs, entries, depths));
	TRY(mark_cycle_closers(entries, view->functions.count, depths));
	for (uint32_t measure = 1; measure <= job->measure_count; measure++)
		if (has_arcs[measure])
			TRY(callgrind_add_arcs(job, measure, entries));
	return NULL;
}
