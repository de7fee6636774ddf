/*
 * How often each source line ran, as compilers want to be told it. The roots are functions. Below
 * a function are its lines, and the calls that were inlined into it, which have children likewise.
 * Lines are counted from the first of their function, so that edits elsewhere do not move them.
 */
#ifndef CONVERT_COMPILER_SOURCE_TREE_H
#define CONVERT_COMPILER_SOURCE_TREE_H

#include "common/intern.h"
#include "format/model.h"

struct source_node {
	// The key.
	uint32_t parent;
	uint32_t offset; ///< Of the line, or of the call. It wraps at 16 bits, as in the compilers.
	uint32_t discriminator;
	uint32_t name; ///< In the pool; 0 for a line.

	uint32_t depth;
	uint32_t line_count; ///< Of its children.
	uint32_t call_count;
	double count;	///< How often a line ran. For the others, the sum over their instructions.
	double entries; ///< How often a root was called.
	opa_index last_symbol; ///< The last that had code of a line,
	double last_count;     ///< and how much it has added to the count.
};

struct source_tree {
	struct string_pool names; ///< Mangled.
	struct intern nodes;	  ///< Of struct source_node.
	u32_vector order;	  ///< See source_tree_finish().
	uint32_t root_count;
};

void source_tree_init(struct source_tree *tree);
void source_tree_deinit(struct source_tree *tree);

static inline struct source_node *source_node(const struct source_tree *tree, uint32_t node)
{
	return intern_row(&tree->nodes, node);
}

/** Finds or adds the node with the key of @p key. */
struct opa_error *source_tree_add(struct source_tree *tree, struct source_node key, uint32_t *ret);

/**
 * Says that some code of a line ran so often. Within a symbol, the line ran as often as the most
 * frequent of its instructions. Symbols add up, as do clones and builds, and must come one by one.
 */
void source_tree_count_line(struct source_tree *tree, uint32_t line, opa_index symbol,
			    double count);

/**
 * Lists the nodes in tree->order as files have them: each is followed by its lines and then by its
 * calls, and the hottest root is first. Functions and calls that had no samples are left out.
 */
struct opa_error *source_tree_finish(struct source_tree *tree);

/** A count as files have it. Readers add counts up, so some room is left above the greatest. */
uint64_t source_count_rounded(double count);

#endif
