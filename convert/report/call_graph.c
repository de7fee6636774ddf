/* The report with -c: each function between its callers and its callees. */
#include "convert/report/arcs.h"
#include "convert/report/text.h"

#define RULE "-------------------------------------------------------------------------------\n"

/** The arcs of each function, as lists that count from 1 and end with 0. */
struct arc_lists {
	uint32_t *first; ///< By row of symbols.
	uint32_t *next;	 ///< By arc.
};

struct call_graph {
	struct symbol_layout layout;
	struct cost_table arcs;
	struct arc_lists callers;
	struct arc_lists callees;
	VECTOR(struct symbol_line) lines;
	struct cost *sums; ///< Three sets: of the lines, running over them, running over entries.
};

static void call_graph_deinit(struct call_graph *graph)
{
	symbol_layout_deinit(&graph->layout);
	cost_table_deinit(&graph->arcs);
	free(graph->callers.first);
	free(graph->callers.next);
	free(graph->callees.first);
	free(graph->callees.next);
	free(graph->lines.items);
	free(graph->sums);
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

static int compare_lines(const void *left, const void *right, void *context)
{
	const struct symbol_line *a = left, *b = right;
	return COMPARE(b->costs->weight, a->costs->weight) ?:
	       COMPARE(!a->suffix, !b->suffix) ?: compare_symbol_names(context, a->row, b->row);
}

/** Prints the callers or the callees of a function, with the costliest nearest to it. */
static struct opa_error *print_neighbours(struct call_graph *graph, uint32_t row, bool callers)
{
	const struct report *report = graph->layout.report;
	const struct arc_lists *lists = callers ? &graph->callers : &graph->callees;
	graph->lines.count = 0;
	for (uint32_t arc = lists->first[row]; arc; arc = lists->next[arc]) {
		struct cost_key key = cost_table_key(&graph->arcs, arc);
		TRY(vector_push(
			&graph->lines,
			(struct symbol_line){ .row = callers ? key.first : key.second,
					      .costs = cost_table_costs(&graph->arcs, arc) }));
	}
	if (!callers)
		TRY(vector_push(&graph->lines, (struct symbol_line){ .row = row,
								     .costs = cost_table_costs(
									     &report->symbols, row),
								     .suffix = " [self]" }));
	vector_sort(&graph->lines, compare_lines, (void *)report);

	size_t columns = report->classes.count, count = graph->lines.count;
	memset(graph->sums, 0, 2 * columns * sizeof(*graph->sums));
	for (size_t i = 0; i < count; i++)
		costs_add(graph->sums, graph->lines.items[i].costs, columns);
	for (size_t i = 0; i < count; i++) {
		struct symbol_line line = graph->lines.items[callers ? count - 1 - i : i];
		line.totals = report->options->global_percent ? graph->layout.totals : graph->sums;
		line.running = graph->sums + columns;
		line.indent = "  ";
		if (report_reaches_threshold(report, line.costs, graph->sums))
			symbol_layout_print(&graph->layout, &line);
	}
	return NULL;
}

struct opa_error *write_call_graph(struct report *report, FILE *out)
{
	AUTO(call_graph_deinit) struct call_graph graph = { 0 };
	size_t columns = report->classes.count;
	cost_table_init(&graph.arcs, columns);
	TRY(report_find_arcs(report, &graph.arcs));
	TRY(link_arcs(&graph.arcs, report->symbols.keys.count, true, &graph.callers));
	TRY(link_arcs(&graph.arcs, report->symbols.keys.count, false, &graph.callees));
	TRY(ALLOCATE(graph.sums, 3 * columns));
	TRY(symbol_layout_begin(&graph.layout, report, out));

	fputs(RULE, out);
	for (size_t i = 0; i < graph.layout.rows.count; i++) {
		uint32_t row = graph.layout.rows.items[i];
		struct symbol_line line = {
			.row = row,
			.costs = cost_table_costs(&report->symbols, row),
			.totals = graph.layout.totals,
			.running = graph.sums + 2 * columns,
		};
		TRY(print_neighbours(&graph, row, true));
		symbol_layout_print(&graph.layout, &line);
		TRY(print_neighbours(&graph, row, false));
		fputs(RULE, out);
	}
	return NULL;
}
