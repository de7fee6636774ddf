/* Stacks as a tree of functions. Work follows its nodes, not samples times depth. */
#ifndef CONVERT_VIEW_CALL_TREE_H
#define CONVERT_VIEW_CALL_TREE_H

#include "convert/view/view.h"

struct call_node {
	uint32_t parent; ///< A lower number, or 0 for an outermost function.
	uint32_t function;
	uint32_t group;
};

/** Zeroed means that a frame's function is the view's. */
struct frame_namer {
	/** Gives 0 to leave the frame out. @p frame is in the view. */
	uint32_t (*function_of)(const void *context, opa_index location, uint32_t frame);
	const void *context;
};

struct call_tree_options {
	/** By sample: different groups share no nodes, and group 0 is left out. */
	const uint32_t *groups;
	const uint32_t *roots; ///< Optional, by group: the node below which its stacks go.
	struct frame_namer namer;
	uint32_t *node_of_sample; ///< Gets each sample's innermost node.
};

/** Adds a view's samples to @p tree, a table of struct call_node, with inlined functions too. */
struct opa_error *call_tree_add(const struct view *view, const struct call_tree_options *options,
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
