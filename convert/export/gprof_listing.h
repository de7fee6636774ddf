/* What the flat profile and the call graph of the gprof format share. */
#ifndef CONVERT_EXPORT_GPROF_LISTING_H
#define CONVERT_EXPORT_GPROF_LISTING_H

#include "convert/export/function_graph.h"

struct gprof_listing {
	const struct export_job *job;
	struct function_graph graph;
	const char *unit; ///< Of the figures shown.
	char unit_letter;
	double divisor;	    ///< From the graph's costs to that unit.
	double sample_cost; ///< The graph's cost of an average sample.
};

static inline const char *gprof_name(const struct gprof_listing *listing, uint32_t function)
{
	return view_function(listing->job->view, function)->distinct_name;
}

struct opa_error *gprof_write_call_graph(const struct gprof_listing *listing);

#endif
