#include "convert/export/function_graph.h"

#include "common/sort.h"
#include "convert/view/cycles.h"
#include "convert/view/stack_walk.h"
#include "input/bins.h"

struct graph_building {
	const struct export_job *job;
	struct graph_options options;
	struct function_graph *graph;
	bool from_arcs;
	double *outermost; ///< By function: the cost of the stacks that start with it.
};

static void graph_building_deinit(struct graph_building *building)
{
	free(building->outermost);
}

void function_graph_deinit(struct function_graph *graph)
{
	free(graph->functions);
	free(graph->components);
	intern_deinit(&graph->calls);
}

static double value_of(const struct graph_building *building, struct cost cost)
{
	return (double)(building->options.weights ? cost.weight : cost.count);
}

static struct opa_error *count_function(void *context, const struct walk_step *caller,
					const struct walk_step *step)
{
	struct graph_building *building = context;
	building->graph->functions[step->function].used = true;
	building->graph->functions[step->function].total += value_of(building, step->total);
	if (!caller->depth && !building->from_arcs)
		building->outermost[step->function] += value_of(building, step->total);
	return NULL;
}

static struct opa_error *enter_call(void *context, const struct walk_step *caller,
				    struct walk_step *step)
{
	struct graph_building *building = context;
	struct graph_call key = { .caller = caller->function, .callee = step->function };
	return caller->depth ? intern_add(&building->graph->calls, &key, &step->key) : NULL;
}

static struct opa_error *count_call(void *context, const struct walk_step *caller,
				    const struct walk_step *step)
{
	struct graph_building *building = context;
	struct graph_call *call = graph_call(building->graph, step->key);
	call->count += step->total.count;
	call->total = call->claim += value_of(building, step->total);
	return NULL;
}

static struct opa_error *add_samples(struct graph_building *building)
{
	const struct view *view = building->job->view;
	bool inlines = !building->from_arcs;
	AUTO_FREE uint32_t *groups = NULL;
	TRY(export_groups(building->job, &groups));
	for (opa_index i = 1; i <= opa_count(view->profile, OPA_SAMPLES); i++) {
		const struct opa_sample *sample = &opa_samples(view->profile)[i];
		groups[i] = groups[i] == building->options.measure;
		if (!groups[i])
			continue;
		opa_index leaf = view_leaf(view, sample);
		uint32_t function = inlines ? view_innermost(view, leaf)->function
					    : view_function_at(view, leaf);
		double value = value_of(building, view_cost(view, sample));
		building->graph->functions[function].costs.self += value;
		building->graph->total += value;
	}
	TRY(view_walk_stacks(
		view, &(struct stack_visitor){ groups, inlines, NULL, count_function, building }));
	return view_walk_stacks(
		view, &(struct stack_visitor){ groups, inlines, enter_call, count_call, building });
}

static struct opa_error *add_arcs(struct graph_building *building)
{
	const struct view *view = building->job->view;
	struct function_graph *graph = building->graph;
	for (opa_index i = 1; i <= opa_count(view->profile, OPA_ARCS); i++) {
		const struct opa_arc *arc = &opa_arcs(view->profile)[i];
		if (!export_arc_is_of(building->job, arc, building->options.measure))
			continue;
		struct graph_call key = { .caller = view_function_at(view, arc->caller),
					  .callee = view_function_at(view, arc->callee) };
		struct graph_call *call;
		TRY(intern_get(&graph->calls, &key, &call));
		TRY(checked_add(&call->count, arc->count));
		call->claim += (double)view_arc_cost(view, arc).weight;
		graph->functions[key.caller].used = graph->functions[key.callee].used = true;
		graph->has_real_calls |= arc->kind == OPA_ARC_CALLS;
	}
	return NULL;
}

static struct opa_error *take_estimate(void *context, const struct bin_share *share)
{
	const struct graph_building *building = context;
	const struct view *view = building->job->view;
	if (export_measure_of(building->job, &share->sample) != building->options.measure)
		return NULL;
	const struct opa_event *event = &opa_events(view->profile)[share->sample.event];
	double each = building->options.weights && event->weight_name ? (double)event->period : 1;
	struct graph_function *function =
		&building->graph
			 ->functions[view_function_at(view, view_leaf(view, &share->sample))];
	function->costs.self += (share->estimate - (double)share->sample.count) * each;
	function->used = true;
	return NULL;
}

static struct opa_error *find_components(const struct graph_building *building)
{
	struct function_graph *graph = building->graph;
	uint32_t count = building->job->view->functions.count;
	AUTO_FREE edge_vector edges = { 0 };
	for (uint32_t i = 1; i <= graph->calls.count; i++)
		TRY(vector_push(&edges, (struct graph_edge){ graph_call(graph, i)->caller,
							     graph_call(graph, i)->callee }));
	AUTO_FREE uint32_t *numbers = NULL;
	TRY(ALLOCATE(numbers, (size_t)count + 1));
	TRY(find_cycles(&edges, count, numbers));
	for (uint32_t i = 1; i <= count; i++) {
		struct graph_component *component = &graph->components[numbers[i]];
		graph->functions[i].component = numbers[i];
		component->members++;
		component->costs.self += graph->functions[i].costs.self;
		component->claims += building->outermost[i];
	}
	return NULL;
}

static struct opa_error *count_calls(struct function_graph *graph)
{
	for (uint32_t i = 1; i <= graph->calls.count; i++) {
		const struct graph_call *call = graph_call(graph, i);
		struct graph_function *callee = &graph->functions[call->callee];
		struct graph_component *component = &graph->components[callee->component];
		if (call->caller == call->callee) {
			TRY(checked_add(&callee->costs.inner_calls, call->count));
			continue;
		}
		TRY(checked_add(&callee->costs.calls, call->count));
		if (graph_call_is_inner(graph, call)) {
			TRY(checked_add(&component->costs.inner_calls, call->count));
		} else {
			TRY(checked_add(&component->costs.calls, call->count));
			component->claims += call->claim;
		}
	}
	return NULL;
}

/** Callees come first, so a component's cost is complete by the time that it is passed up. */
static struct opa_error *pass_costs_up(const struct graph_building *building)
{
	struct function_graph *graph = building->graph;
	AUTO_FREE keyed_vector order = { 0 };
	for (uint32_t i = 1; i <= graph->calls.count; i++) {
		const struct graph_call *call = graph_call(graph, i);
		if (!graph_call_is_inner(graph, call))
			TRY(vector_push(
				&order,
				(struct keyed){ graph->functions[call->callee].component, i }));
	}
	TRY(sort_keyed(order.items, order.count));
	for (size_t i = 0; i < order.count; i++) {
		struct graph_call *call = graph_call(graph, order.items[i].item);
		struct graph_function *caller = &graph->functions[call->caller];
		const struct graph_component *callee =
			&graph->components[graph->functions[call->callee].component];
		double part = callee->claims != 0 ? call->claim / callee->claims : 0;
		call->self = callee->costs.self * part;
		call->children = callee->costs.children * part;
		caller->costs.children += call->self + call->children;
		graph->components[caller->component].costs.children += call->self + call->children;
		if (building->from_arcs)
			call->total = call->self + call->children;
	}
	for (uint32_t i = 1; building->from_arcs && i <= building->job->view->functions.count; i++)
		graph->functions[i].total =
			graph->functions[i].costs.self + graph->functions[i].costs.children;
	return NULL;
}

struct opa_error *function_graph_build(const struct export_job *job, struct graph_options options,
				       struct function_graph *graph)
{
	size_t count = (size_t)job->view->functions.count + 1;
	AUTO(graph_building_deinit)
	struct graph_building building = {
		.job = job,
		.options = options,
		.graph = graph,
		.from_arcs = export_callers_of(job, options.measure) == CALLERS_IN_ARCS,
	};
	graph->calls = INTERN_OF(struct graph_call, callee);
	TRY(ALLOCATE(graph->functions, count));
	TRY(ALLOCATE(graph->components, count));
	TRY(ALLOCATE(building.outermost, count));
	TRY(add_samples(&building));
	if (building.from_arcs)
		TRY(add_arcs(&building));
	if (options.as_gprof)
		TRY(bins_share(job->view->profile, take_estimate, &building));
	TRY(find_components(&building));
	TRY(count_calls(graph));
	return pass_costs_up(&building);
}
