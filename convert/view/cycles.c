/* Tarjan's algorithm, without recursion: call chains can be longer than the C stack allows. */
#include "convert/view/cycles.h"

#include <sys/param.h>

struct graph_node {
	uint32_t next_edge; ///< The first still to follow, counting from 1.
	uint32_t reached_at;
	uint32_t earliest; ///< The least reached_at among the open nodes that it leads to.
	uint32_t caller;
};

struct search {
	const edge_vector *edges;
	uint32_t *edge_after;
	struct graph_node *nodes;
	u32_vector open;
	uint32_t clock;
	uint32_t components;
};

static void search_deinit(struct search *search)
{
	free(search->edge_after);
	free(search->nodes);
	free(search->open.items);
}

static struct opa_error *enter(struct search *search, uint32_t index, uint32_t caller)
{
	struct graph_node *node = &search->nodes[index];
	node->reached_at = node->earliest = ++search->clock;
	node->caller = caller;
	return vector_push(&search->open, index);
}

static void leave(struct search *search, uint32_t index, uint32_t *component)
{
	const struct graph_node *node = &search->nodes[index];
	struct graph_node *caller = &search->nodes[node->caller];
	caller->earliest = MIN(caller->earliest, node->earliest);
	if (node->earliest != node->reached_at)
		return;
	search->components++;
	while (!component[index])
		component[search->open.items[--search->open.count]] = search->components;
}

static struct opa_error *search_from(struct search *search, uint32_t index, uint32_t *component)
{
	TRY(enter(search, index, 0));
	while (index) {
		struct graph_node *node = &search->nodes[index];
		if (!node->next_edge) {
			leave(search, index, component);
			index = node->caller;
			continue;
		}
		uint32_t callee = search->edges->items[node->next_edge - 1].to;
		node->next_edge = search->edge_after[node->next_edge];
		if (!search->nodes[callee].reached_at) {
			TRY(enter(search, callee, index));
			index = callee;
		} else if (!component[callee]) {
			node->earliest = MIN(node->earliest, search->nodes[callee].reached_at);
		}
	}
	return NULL;
}

struct opa_error *find_cycles(const edge_vector *edges, uint32_t node_count, uint32_t *component)
{
	AUTO(search_deinit) struct search search = { .edges = edges };
	TRY(ALLOCATE(search.nodes, (size_t)node_count + 1));
	TRY(ALLOCATE(search.edge_after, edges->count + 1));
	for (uint32_t edge = 1; edge <= edges->count; edge++) {
		struct graph_node *from = &search.nodes[edges->items[edge - 1].from];
		search.edge_after[edge] = from->next_edge;
		from->next_edge = edge;
	}

	memset(component, 0, ((size_t)node_count + 1) * sizeof(*component));
	for (uint32_t index = 1; index <= node_count; index++)
		if (!search.nodes[index].reached_at)
			TRY(search_from(&search, index, component));
	return NULL;
}
