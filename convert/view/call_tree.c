#include "convert/view/call_tree.h"

#include "common/prefetch.h"
#include "common/sort.h"

enum {
	PREFETCH_DISTANCE = 8
};

struct visited_stack {
	uint32_t group; ///< The last that reached this stack, and for which the node holds.
	uint32_t node;
};

struct building {
	const struct view *view;
	const struct call_tree_options *options;
	struct intern *tree;
	struct visited_stack *visited;
	u32_vector unvisited;
};

static void building_deinit(struct building *building)
{
	free(building->visited);
	free(building->unvisited.items);
}

/** Most nodes come straight after their parents. Those are found there, and are never hashed. */
static struct opa_error *add_node(struct intern *tree, const struct call_node *node, uint32_t *ret)
{
	*ret = node->parent + 1;
	if (node->parent == tree->count)
		return intern_append(tree, node, 1);
	return memcmp(call_node(tree, *ret), node, sizeof(*node)) == 0
		       ? NULL
		       : intern_add(tree, node, ret);
}

/** Adds the nodes of one stack's location, below those of its parent. */
static struct opa_error *add_nodes(struct building *building, opa_index stack, uint32_t group)
{
	const struct view *view = building->view;
	const struct opa_stack *stacks = opa_stacks(view->profile);
	opa_index parent = stacks[stack].parent, location = stacks[stack].location;
	const struct view_place *place = &view->places[location];
	const struct call_tree_options *options = building->options;
	uint32_t root = options->roots ? options->roots[group] : 0;

	struct call_node node = { .parent = parent ? building->visited[parent].node : root,
				  .group = group };
	for (uint32_t i = 0; i < place->frame_count; i++) {
		uint32_t frame = place->first_frame + i;
		node.function = options->namer.function_of
					? options->namer.function_of(options->namer.context,
								     location, frame)
					: view->frames.items[frame].function;
		if (!node.function)
			continue;
		uint32_t added;
		TRY(add_node(building->tree, &node, &added));
		node.parent = added;
	}
	building->visited[stack] = (struct visited_stack){ group, node.parent };
	return NULL;
}

static struct opa_error *add_sample(struct building *building, const struct opa_sample *sample,
				    uint32_t group)
{
	const struct opa_stack *stacks = opa_stacks(building->view->profile);
	u32_vector *unvisited = &building->unvisited;
	for (opa_index stack = sample->stack; building->visited[stack].group != group;) {
		TRY(vector_push(unvisited, stack));
		stack = stacks[stack].parent;
		if (!stack)
			break;
	}
	while (unvisited->count)
		TRY(add_nodes(building, unvisited->items[--unvisited->count], group));
	return NULL;
}

struct opa_error *call_tree_add(const struct view *view, const struct call_tree_options *options,
				struct intern *tree)
{
	const struct opa_profile *profile = view->profile;
	const uint32_t *groups = options->groups;
	TRY(intern_reserve(tree, 0));
	AUTO(building_deinit)
	struct building building = { .view = view, .options = options, .tree = tree };
	TRY(ALLOCATE(building.visited, (size_t)opa_count(profile, OPA_STACKS) + 1));

	// In order of stack, each sample's callers are near the last one's in memory.
	const struct opa_sample *samples = opa_samples(profile);
	AUTO_FREE keyed_vector order = { 0 };
	for (opa_index i = 1; i <= opa_count(profile, OPA_SAMPLES); i++)
		if (groups[i])
			TRY(vector_push(
				&order,
				(struct keyed){ (uint64_t)groups[i] << 32 | samples[i].stack, i }));
	TRY(sort_keyed(order.items, order.count));
	for (size_t i = 0; i < order.count; i++) {
		if (i + PREFETCH_DISTANCE < order.count)
			prefetch(&samples[order.items[i + PREFETCH_DISTANCE].item].stack);
		opa_index sample = order.items[i].item;
		TRY(add_sample(&building, &samples[sample], (uint32_t)(order.items[i].key >> 32)));
		options->node_of_sample[sample] = building.visited[samples[sample].stack].node;
	}
	return NULL;
}

struct links {
	uint32_t first_child;
	uint32_t next_sibling;
};

static void link_first(struct links *links, uint32_t parent, uint32_t child)
{
	links[child].next_sibling = links[parent].first_child;
	links[parent].first_child = child;
}

struct opa_error *call_tree_preorder(const struct intern *tree,
				     int (*compare)(const void *, const void *, void *),
				     void *context, u32_vector *ret)
{
	AUTO_FREE struct links *links = NULL;
	TRY(ALLOCATE(links, (size_t)tree->count + 1));
	for (uint32_t node = tree->count; node > 0; node--)
		link_first(links, call_node(tree, node)->parent, node);
	for (uint32_t node = 0; compare && node <= tree->count; node++) {
		if (!links[links[node].first_child].next_sibling)
			continue;
		ret->count = 0;
		for (uint32_t child = links[node].first_child; child;
		     child = links[child].next_sibling)
			TRY(vector_push(ret, child));
		vector_sort(ret, compare, context);
		links[node].first_child = 0;
		while (ret->count)
			link_first(links, node, ret->items[--ret->count]);
	}

	TRY(vector_resize(ret, tree->count));
	uint32_t node = links[0].first_child;
	for (uint32_t i = 0; i < tree->count; i++) {
		ret->items[i] = node;
		uint32_t next = links[node].first_child;
		for (; !next && node; node = call_node(tree, node)->parent)
			next = links[node].next_sibling;
		node = next;
	}
	return NULL;
}
