/* Turning a sample's run-time addresses into locations and a stack. */
#ifndef COLLECT_TRACK_STACKS_H
#define COLLECT_TRACK_STACKS_H

#include "collect/track/image_finder.h"
#include "collect/track/tasks.h"

/** Set the first four members and zero the rest. */
struct stack_builder {
	struct tasks *tasks;
	const struct image_finder *finder;
	struct anonymous_namer anonymous;
	uint32_t max_depth; ///< Where the sampler stops following callers; 0 if it is not known.

	struct cached_location *cache;
	u32_vector locations;	 ///< Of the current sample, leaf first.
	u32_vector path;	 ///< The stacks from the root to the leaf of the previous sample.
	u32_vector last_callees; ///< By stack: the child that was last looked up.
};

void stack_builder_deinit(struct stack_builder *builder);

/** Adds the stack of a sample record, with its locations and the mappings that they lie in. */
struct opa_error *stack_builder_add(struct stack_builder *builder, struct process *process,
				    const struct record *record, opa_index *ret);

/** Call when the profile has been replaced. */
static inline void stack_builder_forget(struct stack_builder *builder)
{
	builder->path.count = 0;
	builder->last_callees.count = 0;
}

#endif
