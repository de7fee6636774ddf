/* Turning a sample's run-time addresses into locations and a stack. */
#ifndef TRACK_STACKS_H
#define TRACK_STACKS_H

#include "track/image_finder.h"
#include "track/tasks.h"

/** In an unwound chain, stands for callers that are known to be missing at that place. */
#define CHAIN_UNKNOWN_CALLER UINT64_C(1)

/** Set the first four members and zero the rest. */
struct stack_builder {
	struct tasks *tasks;
	const struct image_finder *finder;
	uint32_t max_depth; ///< Where the sampler stops following callers; 0 if it is not known.
	struct chain_traits chains;

	struct cached_location *cache;
	unsigned cache_bits;
	uint64_t cache_era; ///< The bits of the versions that the cache has no room for.
	struct last_stack *last_stacks;	     ///< By thread id, modulo their number.
	VECTOR(struct sampled_frame) frames; ///< Of the current sample, leaf first.
};

void stack_builder_deinit(struct stack_builder *builder);

/** Adds the stack of a sample record, with its locations and the mappings that they lie in. */
struct opa_error *stack_builder_add(struct stack_builder *builder, struct process *process,
				    const struct record *record, opa_index *ret);

#endif
