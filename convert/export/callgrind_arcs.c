/* The calls of a callgrind file, from a source that has arcs and no stacks. */
#include "convert/export/callgrind_graph.h"
#include "convert/export/function_graph.h"

#include <math.h>

/** What a function has been charged through its calls so far, in one of the two values. */
struct charged {
	double exact;
	double outside_claims; ///< Of the calls into it from outside its cycle.
};

/**
 * Readers take a function's inclusive cost from the calls into it. So where a function is called
 * only from within its cycle, those calls carry its cost, which gprof leaves on none of them.
 */
static double cost_of(const struct function_graph *graph, const struct graph_call *call,
		      const struct charged *charged)
{
	const struct graph_function *callee = &graph->functions[call->callee];
	if (!graph_call_is_inner(graph, call) || charged->outside_claims != 0)
		return call->total;
	return callee->total * (double)call->count /
	       ((double)callee->costs.calls + (double)callee->costs.inner_calls);
}

/** Rounds the running sum, so that a function's calls add up to its cost. */
static int64_t charge(struct charged *charged, double cost)
{
	int64_t before = llround(charged->exact);
	charged->exact = fmin(charged->exact + cost, nextafter((double)INT64_MAX, 0));
	return llround(charged->exact) - before;
}

static struct opa_error *add_value(const struct export_job *job, struct graph_options options,
				   struct intern *entries)
{
	const struct view *view = job->view;
	AUTO(function_graph_deinit) struct function_graph graph = { 0 };
	AUTO_FREE struct charged *charged = NULL;
	TRY(function_graph_build(job, options, &graph));
	TRY(ALLOCATE(charged, (size_t)view->functions.count + 1));
	for (uint32_t i = 1; i <= graph.calls.count; i++)
		if (!graph_call_is_inner(&graph, graph_call(&graph, i)))
			charged[graph_call(&graph, i)->callee].outside_claims +=
				graph_call(&graph, i)->claim;

	for (opa_index i = 1; i <= opa_count(view->profile, OPA_ARCS); i++) {
		const struct opa_arc *arc = &opa_arcs(view->profile)[i];
		if (!export_arc_is_of(job, arc, options.measure))
			continue;
		struct callgrind_entry key = callgrind_entry_at(
			view, arc->caller, view->places[arc->caller].first_frame, options.measure);
		key.callee = view_function_at(view, arc->callee);
		struct graph_call pair = { .caller = key.function, .callee = key.callee };
		const struct graph_call *call =
			graph_call(&graph, intern_find(&graph.calls, &pair));
		double cost = cost_of(&graph, call, &charged[key.callee]) * (double)arc->count /
			      (double)call->count;

		struct callgrind_entry *entry;
		TRY(intern_get(entries, &key, &entry));
		TRY(checked_add(options.weights ? &entry->cost.weight : &entry->cost.count,
				charge(&charged[key.callee], cost)));
		if (arc->kind == OPA_ARC_CALLS && !options.weights)
			TRY(checked_add(&entry->calls, arc->count));
	}
	return NULL;
}

struct opa_error *callgrind_add_arcs(const struct export_job *job, uint32_t measure,
				     struct intern *entries)
{
	TRY(add_value(job, (struct graph_options){ .measure = measure }, entries));
	return add_value(job, (struct graph_options){ .measure = measure, .weights = true },
			 entries);
}
