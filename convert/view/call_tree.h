/* Stacks as a tree of functions with costs. Work follows its nodes, not samples times depth. */
#ifndef CONVERT_VIEW_CALL_TREE_H
#define CONVERT_VIEW_CALL_TREE_H

#include "convert/view/view.h"

struct call_node {
	// The key.
	uint32_t parent; ///< A lower number, or 0 for an outermost function.
	uint32_t function;
	uint32_t group;
	opa_index site;	     ///< The caller's location, if sites are kept apart.
	uint32_t site_frame; ///< The caller's frame in the view, likewise.

	struct cost self;
	struct cost total;
};

struct call_tree_options {
	/** By sample: samples of different groups share no nodes, and group 0 is left out. */
	const uint32_t *groups;
	bool inlines; ///< Inlined functions get nodes too.
	bool sites;   ///< Calls from different places get different nodes.
};

/** Fills @p tree, which need not be initialised, with struct call_node. Free with intern_deinit. */
struct opa_error *call_tree_build(const struct view *view, const struct call_tree_options *options,
				  struct intern *tree);

static inline struct call_node *call_node(const struct intern *tree, uint32_t node)
{
	return intern_row(tree, node);
}

/** Lists the nodes, each before its descendants. @p compare orders siblings, if it is not NULL. */
struct opa_error *call_tree_preorder(const struct intern *tree,
				     int (*compare)(const void *, const void *, void *),
				     void *context, u32_vector *ret);

/**
 * Given a key from 1 to @p key_count for each node, zeroes those that an ancestor has too. Adding
 * the totals of the nodes that keep a key counts each sample once for it, even under recursion.
 */
struct opa_error *call_tree_keep_outermost(const struct intern *tree, uint32_t *keys,
					   uint32_t key_count);

#endif
