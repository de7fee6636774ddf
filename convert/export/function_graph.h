/*
 * One measure as functions and the calls between them, with costs passed up as gprof does: a
 * cycle counts as one function, and a function's cost is split among its callers. From stacks, the
 * split follows their samples and is exact. From arcs, it follows their counts and is an estimate.
 */
#ifndef CONVERT_EXPORT_FUNCTION_GRAPH_H
#define CONVERT_EXPORT_FUNCTION_GRAPH_H

#include "convert/export/exporter.h"

/** A function, or a component: a whole cycle, or a function that is in none. */
struct graph_costs {
	double self;
	double children;     ///< Of its callees outside the component.
	int64_t calls;	     ///< From others.
	int64_t inner_calls; ///< From itself; for a component, between its members.
};

struct graph_function {
	struct graph_costs costs;
	double total; ///< From stacks, each sample once; from arcs, self and children.
	uint32_t component;
	bool used;
};

struct graph_component {
	struct graph_costs costs;
	uint32_t members;
	double claims; ///< Those of the calls into it, and of the stacks that start in it.
};

struct graph_call {
	// The key.
	uint32_t caller;
	uint32_t callee;

	int64_t count; ///< Real calls, or else samples.
	double claim;
	double self;	 ///< Its part of the callee's component's; 0 within a component.
	double children; ///< Likewise.
	double total;	 ///< From stacks, each sample once; from arcs, self and children.
};

struct function_graph {
	struct graph_function *functions;   ///< By the view's function.
	struct graph_component *components; ///< From 1; callees have lower numbers.
	struct intern calls;
	double total;
	bool has_real_calls;
};

struct graph_options {
	uint32_t measure; ///< As export_measure_of() gives it.
	bool weights;
	bool as_gprof; ///< Take gprof's own estimates for bins, though they do not add up.
};

/** Fills the zeroed @p graph. */
struct opa_error *function_graph_build(const struct export_job *job, struct graph_options options,
				       struct function_graph *graph);
void function_graph_deinit(struct function_graph *graph);

static inline struct graph_call *graph_call(const struct function_graph *graph, uint32_t call)
{
	return intern_row(&graph->calls, call);
}

static inline bool graph_call_is_inner(const struct function_graph *graph,
				       const struct graph_call *call)
{
	return graph->functions[call->caller].component == graph->functions[call->callee].component;
}

#endif
