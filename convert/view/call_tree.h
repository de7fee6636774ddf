/* Stacks as a tree of functions with costs. Work follows its nodes, not samples times depth. */
#ifndef CONVERT_VIEW_CALL_TREE_H
#define CONVERT_VIEW_CALL_TREE_H

#include "convert/view/view.h"

struct call_node {
	// The key.
	uint32_t parent; ///< A lower number, or 0 for an outermost function.
	uint32_t function;
	uint32_t group;

	struct cost self;
};

/**
 * Fills @p tree, which need not be initialised, with struct call_node, for inlined functions too.
 * @p groups is by sample: different groups share no nodes, and group 0 is left out.
 */
struct opa_error *call_tree_build(const struct view *view, const uint32_t *groups,
				  struct intern *tree);

static inline struct call_node *call_node(const struct intern *tree, uint32_t node)
{
	return intern_row(tree, node);
}

/** Lists the nodes, each before its descendants. @p compare orders siblings, if it is not NULL. */
struct opa_error *call_tree_preorder(const struct intern *tree,
				     int (*compare)(const void *, const void *, void *),
				     void *context, u32_vector *ret);

#endif
