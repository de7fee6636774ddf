/*
 * The costs and calls of a callgrind file.
 *
 * Both of its readers take a function's inclusive cost to be the sum of the calls into it, so each
 * sample is charged only to the outermost call into each function. KCachegrind also regroups any
 * cycle that it finds, so a call that would close one is given a caller of its own.
 */
#ifndef CONVERT_EXPORT_CALLGRIND_GRAPH_H
#define CONVERT_EXPORT_CALLGRIND_GRAPH_H

#include "convert/export/exporter.h"

/** A function's own cost at one place, or that of its calls from there to one callee. */
struct callgrind_entry {
	// The key.
	uint64_t address;
	uint32_t function; ///< 0 for the root above all stacks.
	uint32_t callee;   ///< 0 for own cost.
	uint32_t line;
	uint32_t measure;

	struct cost cost;
	int64_t calls; ///< 0 if they were not counted.
	bool closes_cycle;
};

/** Fills @p entries, which need not be initialised. Fails if a cost is negative. */
struct opa_error *callgrind_graph_build(const struct export_job *job, struct intern *entries);

/** The key of the cost in one of a location's frames, which are numbered as in the view. */
struct callgrind_entry callgrind_entry_at(const struct view *view, opa_index location,
					  uint32_t frame_index, uint32_t measure);

/** Adds the calls of a measure that has arcs instead of stacks. Their costs are estimates. */
struct opa_error *callgrind_add_arcs(const struct export_job *job, uint32_t measure,
				     struct intern *entries);

#endif
