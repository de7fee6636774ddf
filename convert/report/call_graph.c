/* The report with -c: each function between its callers and its callees. */
#include "convert/report/arcs.h"
#include "convert/report/columns.h"
#include "convert/report/text.h"

#define RULE "-------------------------------------------------------------------------------\n"

struct call_graph {
	struct listing listing;
	struct report_arcs arcs;
	neighbour_vector neighbours;
	uint32_t *ranks;   ///< By row: its place in the listing's order.
	struct cost *sums; ///< Three sets: of the neighbours, running over them, and over entries.
	FILE *out;
};

static void call_graph_deinit(struct call_graph *graph)
{
	listing_deinit(&graph->listing);
	report_arcs_deinit(&graph->arcs);
	free(graph->neighbours.items);
	free(graph->ranks);
	free(graph->sums);
}

static int compare_rows(const void *left, const void *right, void *listing)
{
	return listing_compare(listing, listing_row(listing, *(const uint32_t *)left),
			       listing_row(listing, *(const uint32_t *)right));
}

/** Most neighbours tie, and would otherwise be compared by name again and again. */
static struct opa_error *rank_rows(struct call_graph *graph)
{
	AUTO_FREE u32_vector order = { 0 };
	for (uint32_t row = 1; row < graph->listing.symbols.count; row++)
		TRY(vector_push(&order, row));
	vector_sort(&order, compare_rows, &graph->listing);
	TRY(ALLOCATE(graph->ranks, order.count + 1));
	for (uint32_t i = 0; i < order.count; i++)
		graph->ranks[order.items[i]] = i;
	return NULL;
}

static int compare_neighbours(const void *left, const void *right, void *context)
{
	const struct neighbour *a = left, *b = right;
	const uint32_t *ranks = context;
	return COMPARE(b->costs->weight, a->costs->weight) ?: COMPARE(b->is_self, a->is_self) ?:
	       COMPARE(ranks[a->row], ranks[b->row]);
}

/** Prints the callers or the callees of a function, with the costliest nearest to it. */
static struct opa_error *print_neighbours(struct call_graph *graph, uint32_t row, bool callers)
{
	const struct listing *listing = &graph->listing;
	const struct report *report = listing->report;
	neighbour_vector *neighbours = &graph->neighbours;
	TRY(report_list_neighbours(report, &graph->arcs, row, callers, neighbours));
	// Calls cannot be added to samples.
	if (graph->arcs.counts_calls && !callers)
		neighbours->count--;
	vector_sort(neighbours, compare_neighbours, graph->ranks);

	size_t columns = report->classes.count, count = neighbours->count;
	memset(graph->sums, 0, 2 * columns * sizeof(*graph->sums));
	for (size_t i = 0; i < count; i++)
		TRY(costs_add_checked(graph->sums, neighbours->items[i].costs, columns));
	bool is_global = report->options->global_percent && !graph->arcs.counts_calls;
	for (size_t i = 0; i < count; i++) {
		const struct neighbour *neighbour = &neighbours->items[callers ? count - 1 - i : i];
		struct symbol_line line = {
			.symbol = listing_row(listing, neighbour->row),
			.costs = neighbour->costs,
			.totals = is_global ? listing->totals : graph->sums,
			.running = graph->sums + columns,
			.is_indented = true,
			.is_self = neighbour->is_self,
		};
		if (report_reaches_threshold(report, line.costs, graph->sums))
			print_symbol_line(listing, &line, graph->out);
	}
	return NULL;
}

struct opa_error *write_call_graph(struct report *report, FILE *out)
{
	AUTO(call_graph_deinit) struct call_graph graph = { .out = out };
	size_t columns = report->classes.count;
	TRY(report_find_arcs(report, &graph.arcs));
	TRY(ALLOCATE(graph.sums, 3 * columns));
	TRY(listing_init(&graph.listing, report));
	TRY(listing_choose(&graph.listing));
	TRY(rank_rows(&graph));

	if (graph.arcs.counts_calls && !report->options->no_header)
		fputs("Indented rows count calls, not samples\n", out);
	print_column_titles(&graph.listing, out);
	fputs(RULE, out);
	for (size_t i = 0; i < graph.listing.order.count; i++) {
		const struct listed *symbol = listing_shown(&graph.listing, i);
		TRY(print_neighbours(&graph, symbol->row, true));
		print_entry(&graph.listing, symbol, graph.sums + 2 * columns, out);
		TRY(print_neighbours(&graph, symbol->row, false));
		fputs(RULE, out);
	}
	return NULL;
}
