/* Tarjan's algorithm, without recursion: call chains can be longer than the C stack allows. */
#include "convert/view/cycles.h"

#include "common/buckets.h"

#include <sys/param.h>

struct graph_node {
	uint32_t edges_followed;
	uint32_t reached_at;
	uint32_t earliest; ///< The least reached_at among the open nodes that it leads to.
	uint32_t caller;
};

struct search {
	struct buckets callees; ///< Its items are nodes.
	struct graph_node *nodes;
	u32_vector open;
	uint32_t clock;
	uint32_t components;
};

static void search_deinit(struct search *search)
{
	buckets_deinit(&search->callees);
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
		struct bucket callees = bucket_of(&search->callees, index);
		if (node->edges_followed == callees.count) {
			leave(search, index, component);
			index = node->caller;
			continue;
		}
		uint32_t callee = callees.items[node->edges_followed++];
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
	AUTO(search_deinit) struct search search = { 0 };
	TRY(ALLOCATE(search.nodes, (size_t)node_count + 1));
	struct owners callers = { edges->items, sizeof(*edges->items), (uint32_t)edges->count,
				  node_count };
	TRY(buckets_init(&search.callees, callers));
	for (size_t i = 0; i < edges->count; i++)
		search.callees.items[i] = edges->items[search.callees.items[i] - 1].to;

	memset(component, 0, ((size_t)node_count + 1) * sizeof(*component));
	for (uint32_t index = 1; index <= node_count; index++)
		if (!search.nodes[index].reached_at)
			TRY(search_from(&search, index, component));
	return NULL;
}
