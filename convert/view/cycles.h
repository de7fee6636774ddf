/* The cycles of a call graph. */
#ifndef CONVERT_VIEW_CYCLES_H
#define CONVERT_VIEW_CYCLES_H

#include "common/vector.h"

struct graph_edge {
	uint32_t from;
	uint32_t to;
};

typedef VECTOR(struct graph_edge) edge_vector;

/**
 * Numbers the strongly connected components of a graph whose nodes count from 1. Two nodes get
 * one number in @p component, indexed by node, if each reaches the other. Every other edge leads
 * from a higher number to a lower.
 */
struct opa_error *find_cycles(const edge_vector *edges, uint32_t node_count, uint32_t *component);

#endif
