/* The listing that `gprof -b` prints: the call graph and its index. */
#include "common/buckets.h"
#include "common/prefetch.h"
#include "convert/export/gprof_listing.h"
#include "format/histogram.h"
#include "spec/gmon.h"

#include <inttypes.h>

enum {
	INDEX_COLUMNS = 3,
	INDEX_NAME_WIDTH = 20,
	LABEL_SIZE = 24,
};

/** A function, or a cycle as a whole. */
struct entry {
	uint32_t function;
	uint32_t component;
	struct graph_costs costs;
};

struct graph_writing {
	const struct gprof_listing *listing;
	const struct function_graph *graph;
	FILE *out;
	double total;
	VECTOR(struct entry) entries; ///< Dearest first; shown counting from 1.
	uint32_t *entry_of_function;
	uint32_t *cycle_of_component;
	struct buckets callers; ///< The calls into each function.
	struct buckets callees; ///< Those out of it.
	struct buckets members; ///< The entries of each component.
};

static void graph_writing_deinit(struct graph_writing *writing)
{
	free(writing->entries.items);
	free(writing->entry_of_function);
	free(writing->cycle_of_component);
	buckets_deinit(&writing->callers);
	buckets_deinit(&writing->callees);
	buckets_deinit(&writing->members);
}

static int compare_entries(const void *left, const void *right, void *context)
{
	const struct entry *a = left, *b = right;
	int order = COMPARE(b->costs.self + b->costs.children, a->costs.self + a->costs.children);
	if (order || !a->function || !b->function)
		return order ?: COMPARE(a->function, b->function) ?: COMPARE(a->component, b->component);
	return COMPARE(b->costs.calls, a->costs.calls)
		       ?: strcmp(gprof_name(context, a->function),
				 gprof_name(context, b->function));
}

static struct opa_error *list_entries(struct graph_writing *writing)
{
	const struct function_graph *graph = writing->graph;
	uint32_t count = writing->listing->job->view->functions.count, cycles = 0;
	for (uint32_t i = 1; i <= count; i++) {
		const struct graph_function *function = &graph->functions[i];
		writing->total += function->costs.self;
		if (function->used)
			TRY(vector_push(&writing->entries,
					(struct entry){ i, function->component, function->costs }));
		if (graph->components[i].members > 1)
			TRY(vector_push(&writing->entries,
					(struct entry){ 0, i, graph->components[i].costs }));
	}
	vector_sort(&writing->entries, compare_entries, (void *)writing->listing);

	TRY(ALLOCATE(writing->entry_of_function, (size_t)count + 1));
	TRY(ALLOCATE(writing->cycle_of_component, (size_t)count + 1));
	for (uint32_t i = 0; i < writing->entries.count; i++) {
		const struct entry *entry = &writing->entries.items[i];
		writing->entry_of_function[entry->function] = i + 1;
		if (!entry->function)
			writing->cycle_of_component[entry->component] = ++cycles;
	}
	const struct entry *first = writing->entries.items;
	struct owners components = { first ? &first->component : NULL, sizeof(*first),
				     (uint32_t)writing->entries.count, count };
	return buckets_init(&writing->members, components);
}

/** Cheapest first: recursion, then calls within a cycle, and then the rest. */
static int compare_calls(const void *left, const void *right, void *context)
{
	const struct graph_writing *writing = context;
	const struct function_graph *graph = writing->graph;
	const struct view *view = writing->listing->job->view;
	const struct graph_call *a = graph_call(graph, *(const uint32_t *)left);
	const struct graph_call *b = graph_call(graph, *(const uint32_t *)right);
	return COMPARE(a->caller != a->callee, b->caller != b->callee) ?:
	       COMPARE(graph_call_is_inner(graph, b), graph_call_is_inner(graph, a)) ?:
	       COMPARE(a->self + a->children, b->self + b->children) ?:
	       COMPARE(a->count, b->count) ?:
	       COMPARE(view_function(view, a->caller)->address, view_function(view, b->caller)->address) ?:
	       // gprof leaves real calls that tie in the order of its file.
	       (graph->has_real_calls ? COMPARE(b, a) : COMPARE(a->caller, b->caller) ?: COMPARE(a->callee, b->callee));
}

static struct opa_error *list_calls(struct graph_writing *writing)
{
	const struct function_graph *graph = writing->graph;
	uint32_t functions = writing->listing->job->view->functions.count;
	TRY(buckets_init(&writing->callers,
			 owners_in(&graph->calls, offsetof(struct graph_call, callee), functions)));
	return buckets_init(
		&writing->callees,
		owners_in(&graph->calls, offsetof(struct graph_call, caller), functions));
}

/** Sorting one function's calls at a time keeps them in the cache until they are written. */
static struct bucket sort_calls(const struct graph_writing *writing, const struct buckets *calls,
				uint32_t function)
{
	struct bucket own = bucket_of(calls, function);
	for (size_t i = 0; i < own.count; i++)
		prefetch(graph_call(writing->graph, own.items[i]));
	vector_sort(&own, compare_calls, (void *)writing);
	return own;
}

static void write_name(const struct graph_writing *writing, uint32_t function)
{
	uint32_t cycle = writing->cycle_of_component[writing->graph->functions[function].component];
	fputs(gprof_name(writing->listing, function), writing->out);
	if (cycle)
		fprintf(writing->out, " <cycle %u>", cycle);
	fprintf(writing->out, " [%u]\n", writing->entry_of_function[function]);
}

static void write_costs(const struct graph_writing *writing, const struct graph_costs *costs)
{
	double divisor = writing->listing->divisor;
	fprintf(writing->out, " %7.2f %7.2f", costs->self / divisor, costs->children / divisor);
	if (costs->inner_calls)
		fprintf(writing->out, " %7" PRId64 "+%-7" PRId64, costs->calls, costs->inner_calls);
	else if (costs->calls)
		fprintf(writing->out, " %7" PRId64 "%8s", costs->calls, "");
	else
		fprintf(writing->out, "%16s", "");
}

static void write_call(const struct graph_writing *writing, const struct graph_call *call,
		       uint32_t named)
{
	const struct function_graph *graph = writing->graph;
	double divisor = writing->listing->divisor;
	if (graph_call_is_inner(graph, call))
		fprintf(writing->out, "%36" PRId64 "%13s", call->count, "");
	else
		fprintf(writing->out, "%12s %7.2f %7.2f %7" PRId64 "/%-7" PRId64 "     ", "",
			call->self / divisor, call->children / divisor, call->count,
			graph->components[graph->functions[call->callee].component].costs.calls);
	write_name(writing, named);
}

static void write_own_figures(const struct graph_writing *writing, uint32_t number)
{
	const struct graph_costs *costs = &writing->entries.items[number - 1].costs;
	char label[LABEL_SIZE];
	snprintf(label, sizeof(label), "[%u]", number);
	fprintf(writing->out, "%-6s %5.1f", label,
		percent_of(costs->self + costs->children, writing->total));
	write_costs(writing, costs);
	fputc(' ', writing->out);
}

static void write_cycle(const struct graph_writing *writing, uint32_t number, uint32_t component)
{
	write_own_figures(writing, number);
	fprintf(writing->out, "<cycle %u as a whole> [%u]\n",
		writing->cycle_of_component[component], number);
	struct bucket members = bucket_of(&writing->members, component);
	for (size_t i = members.count; i-- > 0;) {
		uint32_t function = writing->entries.items[members.items[i] - 1].function;
		if (!function)
			continue;
		fprintf(writing->out, "%12s", "");
		write_costs(writing, &writing->graph->functions[function].costs);
		fputs("     ", writing->out);
		write_name(writing, function);
	}
}

static void write_function(const struct graph_writing *writing, uint32_t number, uint32_t function)
{
	const struct function_graph *graph = writing->graph;
	struct bucket callers = sort_calls(writing, &writing->callers, function);
	if (!callers.count)
		fprintf(writing->out, "%49s<spontaneous>\n", "");
	for (size_t i = 0; i < callers.count; i++) {
		const struct graph_call *call = graph_call(graph, callers.items[i]);
		write_call(writing, call, call->caller);
	}
	write_own_figures(writing, number);
	write_name(writing, function);
	struct bucket callees = sort_calls(writing, &writing->callees, function);
	for (size_t i = callees.count; i-- > 0;) {
		const struct graph_call *call = graph_call(graph, callees.items[i]);
		write_call(writing, call, call->callee);
	}
}

static void write_heading(const struct graph_writing *writing)
{
	const struct gprof_listing *listing = writing->listing;
	const struct opa_profile *profile = listing->job->view->profile;
	uint64_t bytes = 1;
	if (opa_count(profile, OPA_HISTOGRAMS))
		bytes = (uint64_t)histogram_scale(&opa_histograms(profile)[1]) * GMON_UNIT;
	fprintf(writing->out,
		"\f\n\t\t\tCall graph\n\n\ngranularity: each sample hit covers %" PRIu64 " byte(s)",
		bytes);
	if (writing->total != 0)
		fprintf(writing->out, " for %.2f%% of %.2f %s",
			percent_of(listing->sample_cost, writing->total),
			writing->total / listing->divisor, listing->unit);
	else
		fputs(" no time propagated", writing->out);
	fputs("\n\nindex % time    self  children    called     name\n", writing->out);
}

static int compare_names(const void *left, const void *right, void *context)
{
	const struct graph_writing *writing = context;
	uint32_t first = *(const uint32_t *)left, second = *(const uint32_t *)right;
	uint32_t a = writing->entries.items[first].function;
	uint32_t b = writing->entries.items[second].function;
	if (!a || !b)
		return COMPARE(!a, !b) ?: COMPARE(first, second);
	return strcmp(gprof_name(writing->listing, a), gprof_name(writing->listing, b));
}

static struct opa_error *write_index(const struct graph_writing *writing)
{
	AUTO_FREE u32_vector order = { 0 };
	for (uint32_t i = 0; i < writing->entries.count; i++)
		if (writing->entries.items[i].costs.calls ||
		    writing->entries.items[i].costs.self != 0)
			TRY(vector_push(&order, i));
	vector_sort(&order, compare_names, (void *)writing);

	fputs("\f\nIndex by function name\n\n", writing->out);
	size_t rows = (order.count + INDEX_COLUMNS - 1) / INDEX_COLUMNS;
	for (size_t row = 0; row < rows; row++) {
		for (size_t i = row; i < order.count; i += rows) {
			const struct entry *entry = &writing->entries.items[order.items[i]];
			char label[LABEL_SIZE], cycle[LABEL_SIZE];
			snprintf(label, sizeof(label), "[%u]", order.items[i] + 1);
			snprintf(cycle, sizeof(cycle), "<cycle %u>",
				 writing->cycle_of_component[entry->component]);
			bool is_last = i + rows >= order.count;
			fprintf(writing->out, "%6s %-*s%c", label, is_last ? 0 : INDEX_NAME_WIDTH,
				entry->function ? gprof_name(writing->listing, entry->function)
						: cycle,
				is_last ? '\n' : ' ');
		}
	}
	return NULL;
}

struct opa_error *gprof_write_call_graph(const struct gprof_listing *listing)
{
	AUTO(graph_writing_deinit)
	struct graph_writing writing = { .listing = listing,
					 .graph = &listing->graph,
					 .out = listing->job->out };
	TRY(list_entries(&writing));
	TRY(list_calls(&writing));
	write_heading(&writing);
	for (uint32_t i = 0; i < writing.entries.count; i++) {
		const struct entry *entry = &writing.entries.items[i];
		if (entry->function)
			write_function(&writing, i + 1, entry->function);
		else
			write_cycle(&writing, i + 1, entry->component);
		fputs("-----------------------------------------------\n", writing.out);
	}
	return write_index(&writing);
}
