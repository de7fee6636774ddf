/* A call graph for Graphviz, pruned to what can be read and coloured by cost. */
#include "convert/export/function_graph.h"

#include <inttypes.h>
#include <math.h>
#include <sys/param.h>

#define DEFAULT_THRESHOLD 0.5

enum {
	/** Past these, Graphviz takes minutes and nobody can read the result. */
	MAX_NODES = 100,
	MAX_EDGES = 300,
	/** A call is drawn if it costs this many times less than a function must. */
	EDGE_LENIENCY = 5,
	LABEL_SIZE = 60,
	CAVEAT_SIZE = 400,
	TOOLTIP_SIZE = 1000,
};

struct drawing {
	const struct export_job *job;
	struct function_graph graph;
	double magnitude; ///< The total, were no cost negative.
	u32_vector nodes;
	u32_vector edges;
	size_t function_count;
};

static void drawing_deinit(struct drawing *drawing)
{
	function_graph_deinit(&drawing->graph);
	free(drawing->nodes.items);
	free(drawing->edges.items);
}

static int compare_functions(const void *left, const void *right, void *context)
{
	const struct function_graph *graph = context;
	uint32_t first = *(const uint32_t *)left, second = *(const uint32_t *)right;
	const struct graph_function *a = &graph->functions[first], *b = &graph->functions[second];
	// Counting self twice keeps a long chain of callers from crowding out the hot spots.
	return COMPARE(fabs(b->total) + 2 * fabs(b->costs.self),
		       fabs(a->total) + 2 * fabs(a->costs.self))
		       ?: COMPARE(first, second);
}

static int compare_calls(const void *left, const void *right, void *context)
{
	const struct graph_call *a = graph_call(context, *(const uint32_t *)left);
	const struct graph_call *b = graph_call(context, *(const uint32_t *)right);
	return COMPARE(fabs(b->total), fabs(a->total)) ?: COMPARE(a->caller, b->caller) ?: COMPARE(a->callee, b->callee);
}

static struct opa_error *prune(struct drawing *drawing)
{
	struct function_graph *graph = &drawing->graph;
	uint32_t count = drawing->job->view->functions.count;
	for (uint32_t i = 1; i <= count; i++) {
		drawing->magnitude += fabs(graph->functions[i].costs.self);
		drawing->function_count += graph->functions[i].used;
	}
	bool chosen = drawing->job->has_threshold;
	double least =
		(chosen ? drawing->job->threshold : DEFAULT_THRESHOLD) * drawing->magnitude / 100;
	for (uint32_t i = 1; i <= count; i++)
		if (graph->functions[i].used && fabs(graph->functions[i].total) >= least)
			TRY(vector_push(&drawing->nodes, i));
	vector_sort(&drawing->nodes, compare_functions, graph);
	if (!chosen && drawing->nodes.count > MAX_NODES)
		drawing->nodes.count = MAX_NODES;

	AUTO_FREE bool *drawn = NULL;
	TRY(ALLOCATE(drawn, (size_t)count + 1));
	for (size_t i = 0; i < drawing->nodes.count; i++)
		drawn[drawing->nodes.items[i]] = true;
	for (uint32_t i = 1; i <= graph->calls.count; i++) {
		const struct graph_call *call = graph_call(graph, i);
		// Arcs cannot tell the cost of a call within a cycle.
		bool unknown = graph_call_is_inner(graph, call) && call->total == 0;
		if (drawn[call->caller] && drawn[call->callee] &&
		    (unknown || fabs(call->total) * EDGE_LENIENCY >= least))
			TRY(vector_push(&drawing->edges, i));
	}
	vector_sort(&drawing->edges, compare_calls, graph);
	if (!chosen && drawing->edges.count > MAX_EDGES)
		drawing->edges.count = MAX_EDGES;
	return NULL;
}

/** Writes about @p most bytes, within a quoted string, where Graphviz also reads entities. */
static void write_text(FILE *out, const char *text, size_t most)
{
	for (size_t i = 0; text[i]; i++) {
		bool continues_letter = (text[i] & 0xc0) == 0x80;
		if (i >= most && !continues_letter) {
			fputs("...", out);
			return;
		}
		if (text[i] == '"' || text[i] == '\\')
			fputc('\\', out);
		fputc(text[i], out);
		if (text[i] == '&')
			fputs("amp;", out);
	}
}

/** From 0 to 1. The root spreads out the small shares that most functions have. */
static double heat(const struct drawing *drawing, double cost)
{
	return sqrt(fmin(1, percent_of(fabs(cost), drawing->magnitude) / 100));
}

/** From yellow to red, or green for a negative cost. */
static double hue(const struct drawing *drawing, double cost)
{
	return cost < 0 ? 0.33 : 0.14 * (1 - heat(drawing, cost));
}

static void write_node(const struct drawing *drawing, uint32_t index)
{
	const struct view *view = drawing->job->view;
	const struct view_function *function = view_function(view, index);
	const struct graph_function *node = &drawing->graph.functions[index];
	FILE *out = drawing->job->out;
	fprintf(out, "\tf%u [label=\"", index);
	write_text(out, view_function_label(function), LABEL_SIZE);
	if (function->image && function->kind <= FUNCTION_FRAME) {
		fputs("\\n", out);
		write_text(out, view_image_name(view, function->image), LABEL_SIZE);
	}
	fprintf(out, "\\ntotal %.2f%%\\nself %.2f%%", percent_of(node->total, drawing->magnitude),
		percent_of(node->costs.self, drawing->magnitude));
	if (drawing->graph.has_real_calls && node->costs.calls)
		fprintf(out, "\\ncalls: %" PRId64, node->costs.calls);
	fputs("\", tooltip=\"", out);
	// A tooltip's escapes are expanded twice, so one with a backslash would not stay as it is.
	const char *whole = function->long_name ?: function->distinct_name;
	write_text(out, whole, MIN(strcspn(whole, "\\"), (size_t)TOOLTIP_SIZE));
	fprintf(out, "\", fillcolor=\"%.3f %.3f 1\", fontsize=%.1f];\n", hue(drawing, node->total),
		0.05 + 0.55 * heat(drawing, node->total),
		10 + 12 * heat(drawing, node->costs.self));
}

static void write_edge(const struct drawing *drawing, const struct graph_call *call)
{
	FILE *out = drawing->job->out;
	fprintf(out, "\tf%u -> f%u [label=\"", call->caller, call->callee);
	if (call->total != 0)
		fprintf(out, " %.2f%%\\n", percent_of(call->total, drawing->magnitude));
	if (drawing->graph.has_real_calls)
		fprintf(out, " calls: %" PRId64, call->count);
	fprintf(out, "\", color=\"%.3f %.3f 0.65\", penwidth=%.2f];\n", hue(drawing, call->total),
		heat(drawing, call->total), 0.7 + 4 * heat(drawing, call->total));
}

static struct opa_error *write_dot(const struct export_job *job)
{
	AUTO(drawing_deinit) struct drawing drawing = { .job = job };
	struct export_column column;
	TRY(export_shown_column(job, &column));
	TRY(function_graph_build(
		job, (struct graph_options){ .measure = 1, .weights = column.is_weight },
		&drawing.graph));
	TRY(prune(&drawing));

	FILE *out = job->out;
	fputs("digraph profile {\n\tgraph [fontname=Helvetica, labelloc=t, label=\"", out);
	write_text(out, column.name, LABEL_SIZE);
	fprintf(out, ": %" PRId64 " (",
		export_value(&column, job->view->measures.items[job->first_measure].total));
	write_text(out, column.unit, LABEL_SIZE);
	fprintf(out, ")\\n%zu of %zu functions shown%s", drawing.nodes.count,
		drawing.function_count,
		export_callers_of(job, 1) == CALLERS_IN_ARCS ? "; totals are estimated from arcs"
							     : "");
	for (size_t i = 0; i < job->view->caveats.count; i++) {
		fputs("\\nCaveat: ", out);
		write_text(out, job->view->caveats.items[i].text, CAVEAT_SIZE);
	}
	fputs("\"];\n\tnode [fontname=Helvetica, shape=box, style=filled, color=gray40];\n"
	      "\tedge [fontname=Helvetica, fontsize=10];\n",
	      out);
	for (size_t i = 0; i < drawing.nodes.count; i++)
		write_node(&drawing, drawing.nodes.items[i]);
	for (size_t i = 0; i < drawing.edges.count; i++)
		write_edge(&drawing, graph_call(&drawing.graph, drawing.edges.items[i]));
	fputs("}\n", out);
	return NULL;
}

const struct exporter dot_exporter = {
	.name = "dot",
	.summary = "a call graph for Graphviz",
	.patterns = (const char *const[]){ "*.dot", "*.gv", NULL },
	.holds_one_event = true,
	.is_picture = true,
	.needs_lines = true,
	.write = write_dot,
};
