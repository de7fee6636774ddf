#include "convert/compiler/source_tree.h"

#include <math.h>

#define GREATEST_COUNT 1e18

void source_tree_init(struct source_tree *tree)
{
	*tree = (struct source_tree){ .nodes = INTERN_OF(struct source_node, name) };
}

void source_tree_deinit(struct source_tree *tree)
{
	string_pool_deinit(&tree->names);
	intern_deinit(&tree->nodes);
	free(tree->order.items);
}

struct opa_error *source_tree_add(struct source_tree *tree, struct source_node key, uint32_t *ret)
{
	key.depth = key.parent ? source_node(tree, key.parent)->depth + 1 : 0;
	return intern_add(&tree->nodes, &key, ret);
}

void source_tree_count_line(struct source_tree *tree, uint32_t line, opa_index symbol, double count)
{
	struct source_node *node = source_node(tree, line);
	if (node->last_symbol != symbol) {
		node->last_symbol = symbol;
		node->last_count = 0;
	}
	if (count > node->last_count) {
		node->count += count - node->last_count;
		node->last_count = count;
	}
}

static int compare_nodes(const void *left, const void *right, void *context)
{
	const struct source_tree *tree = context;
	const struct source_node *a = source_node(tree, *(const uint32_t *)left);
	const struct source_node *b = source_node(tree, *(const uint32_t *)right);
	if (a->parent != b->parent)
		return COMPARE(a->parent, b->parent);
	int by_name = bytes_compare(string_pool_get(&tree->names, a->name),
				    string_pool_get(&tree->names, b->name));
	if (!a->parent)
		return COMPARE(source_count_rounded(b->count), source_count_rounded(a->count))
			       ?: by_name;
	return COMPARE(a->name != 0, b->name != 0) ?: COMPARE(a->offset, b->offset) ?:
	       COMPARE(a->discriminator, b->discriminator) ?: by_name;
}

struct opa_error *source_tree_finish(struct source_tree *tree)
{
	AUTO_FREE u32_vector kept = { 0 };
	for (uint32_t i = 1; i <= tree->nodes.count; i++)
		if (!source_node(tree, i)->name || source_node(tree, i)->count > 0)
			TRY(vector_push(&kept, i));
	if (!kept.count)
		return NULL;
	vector_sort(&kept, compare_nodes, tree);

	// By node: where its children end among those that are kept.
	AUTO_FREE size_t *ends = NULL;
	TRY(ALLOCATE(ends, (size_t)tree->nodes.count + 1));
	for (size_t i = 0; i < kept.count; i++) {
		struct source_node *node = source_node(tree, kept.items[i]);
		ends[node->parent] = i + 1;
		if (!node->parent) {
			tree->root_count++;
			// It has run, even if its first block was never sampled.
			node->entries = fmax(1, node->entries);
		} else if (node->name) {
			source_node(tree, node->parent)->call_count++;
		} else {
			source_node(tree, node->parent)->line_count++;
		}
	}

	AUTO_FREE u32_vector pending = { 0 };
	TRY(vector_push(&pending, 0));
	while (pending.count) {
		uint32_t next = pending.items[--pending.count];
		if (next)
			TRY(vector_push(&tree->order, next));
		for (size_t i = ends[next];
		     i && source_node(tree, kept.items[i - 1])->parent == next; i--)
			TRY(vector_push(&pending, kept.items[i - 1]));
	}
	return NULL;
}

uint64_t source_count_rounded(double count)
{
	return (uint64_t)llround(fmin(count, GREATEST_COUNT));
}
