/*
 * Walking the sampled stacks as a tree of calls, to count each sample once for every distinct
 * thing in its stack, however often recursion repeats that thing.
 */
#ifndef CONVERT_VIEW_STACK_WALK_H
#define CONVERT_VIEW_STACK_WALK_H

#include "convert/view/view.h"

/** One function on the way from the root to the stack that is being visited. */
struct walk_step {
	uint32_t group;
	uint32_t depth; ///< 0 for the step above the outermost functions, which has no function.
	opa_index location;
	uint32_t frame; ///< In the view.
	uint32_t function;

	uint32_t key;  ///< Set by the visitor: what it counts here, numbered densely; or 0.
	uint32_t note; ///< For the visitor's own use.
	struct cost total;
};

struct stack_visitor {
	/** By sample. Each group is walked by itself, and group 0 is left out. */
	const uint32_t *groups;
	bool inlines; ///< Inlined functions get steps too.
	/** Sets a step's key. If it is NULL, the key is the function. */
	struct opa_error *(*enter)(void *context, const struct walk_step *caller,
				   struct walk_step *step);
	/** Is given each step, with its total, that has a key which none of its callers has. */
	struct opa_error *(*count)(void *context, const struct walk_step *caller,
				   const struct walk_step *step);
	void *context;
};

/** Takes 16 bytes for each row of stacks. */
struct opa_error *view_walk_stacks(const struct view *view, const struct stack_visitor *visitor);

#endif
