/* The listing that `gprof -b` prints, in its layout so that its readers work: the flat profile. */
#include "convert/export/gprof_listing.h"

#include <inttypes.h>
#include <math.h>

static void gprof_listing_deinit(struct gprof_listing *listing)
{
	function_graph_deinit(&listing->graph);
}

static int compare_flat(const void *left, const void *right, void *context)
{
	const struct gprof_listing *listing = context;
	uint32_t first = *(const uint32_t *)left, second = *(const uint32_t *)right;
	const struct graph_costs *a = &listing->graph.functions[first].costs;
	const struct graph_costs *b = &listing->graph.functions[second].costs;
	return COMPARE(b->self, a->self) ?: COMPARE(b->calls, a->calls) ?:
	       strcmp(gprof_name(listing, first), gprof_name(listing, second));
}

/** Chooses the SI prefix that gives the dearest call from one to three digits. */
static char choose_prefix(const struct gprof_listing *listing, const u32_vector *rows,
			  double *scale)
{
	double dearest = 0;
	for (size_t i = 0; i < rows->count; i++) {
		const struct graph_costs *costs = &listing->graph.functions[rows->items[i]].costs;
		if (costs->calls)
			dearest = fmax(dearest, (costs->self + costs->children) /
							(double)costs->calls / listing->divisor);
	}
	const char *prefix = "TGMK munp";
	for (*scale = 1e-12; dearest > 0 && dearest * *scale < 1 && prefix[1]; prefix++)
		*scale *= 1000;
	return *prefix;
}

static struct opa_error *write_flat_profile(const struct gprof_listing *listing)
{
	const struct function_graph *graph = &listing->graph;
	FILE *out = listing->job->out;
	AUTO_FREE u32_vector rows = { 0 };
	for (uint32_t i = 1; i <= listing->job->view->functions.count; i++)
		if (graph->functions[i].costs.self != 0 || graph->functions[i].costs.calls)
			TRY(vector_push(&rows, i));
	vector_sort(&rows, compare_flat, (void *)listing);

	double scale, sum = 0;
	char prefix = choose_prefix(listing, &rows, &scale), letter = listing->unit_letter;
	fprintf(out, "Flat profile:\n\nEach sample counts as %g %s.\n",
		listing->sample_cost / listing->divisor, listing->unit);
	if (graph->calls.count && !graph->has_real_calls)
		fputs("Sampling does not count calls: those here are samples taken during a call.\n",
		      out);
	fprintf(out,
		"  %%   cumulative   self              self     total           \n"
		" time %9.9s %9.9s    calls  %c%c/call  %c%c/call  name    \n",
		listing->unit, listing->unit, prefix, letter, prefix, letter);
	for (size_t i = 0; i < rows.count; i++) {
		const struct graph_costs *costs = &graph->functions[rows.items[i]].costs;
		sum += costs->self;
		fprintf(out, "%6.2f %9.2f %8.2f", percent_of(costs->self, graph->total),
			sum / listing->divisor, costs->self / listing->divisor);
		if (costs->calls) {
			double calls = (double)costs->calls;
			fprintf(out, " %8" PRId64 " %8.2f %8.2f", costs->calls,
				scale * costs->self / listing->divisor / calls,
				scale * (costs->self + costs->children) / listing->divisor / calls);
		} else {
			fprintf(out, "%27s", "");
		}
		fprintf(out, "  %s\n", gprof_name(listing, rows.items[i]));
	}
	return NULL;
}

static struct opa_error *write_gprof(const struct export_job *job)
{
	const struct measure *measure = &job->view->measures.items[job->first_measure];
	AUTO(gprof_listing_deinit)
	struct gprof_listing listing = { .job = job, .unit_letter = '1', .divisor = 1 };
	struct export_column column;
	TRY(export_shown_column(job, &column));
	listing.unit = strcmp(column.unit, "count") ? column.unit : column.name;
	if (strcmp(column.unit, "nanoseconds") == 0) {
		listing.unit = "seconds";
		listing.unit_letter = 's';
		listing.divisor = NANOSECONDS_PER_SECOND;
	}
	listing.sample_cost = column.is_weight ? (double)(measure->event.period ?: 1) : 1;
	if (measure->total.count && measure->total.weight)
		listing.sample_cost = (double)export_value(&column, measure->total) /
				      (double)measure->total.count;

	// Its "calls" are samples too.
	if (column.is_weight)
		TRY(view_weigh_counts(job->view, job->first_measure));
	struct graph_options options = { .measure = 1,
					 .weights = column.is_weight,
					 .as_gprof = true };
	TRY(function_graph_build(job, options, &listing.graph));
	TRY(write_flat_profile(&listing));
	return listing.graph.calls.count ? gprof_write_call_graph(&listing) : NULL;
}

const struct exporter gprof_exporter = {
	.name = "gprof",
	.summary = "gprof's flat profile and call graph",
	.patterns = (const char *const[]){ "*.gprof", "gprof.txt", "*.gprof.txt", NULL },
	.holds_one_event = true,
	.needs_lines = true,
	.write = write_gprof,
};
