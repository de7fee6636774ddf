/* Turning what a probe has read into a stack, by way of a sample like the kernel's. */
#ifndef COLLECT_WAITS_PROBED_STACKS_H
#define COLLECT_WAITS_PROBED_STACKS_H

#include "collect/live_kernel.h"
#include "collect/waits/observation.h"
#include "track/architecture.h"

struct probed_stacks {
	struct tracker *tracker;
	struct live_kernel *kernel;
	bool has_callers;
	const struct architecture *narrow; ///< For 32-bit processes; NULL if none can be unwound.
	const struct architecture *wide;

	struct string_pool lines; ///< Of kernel stacks.
	u32_vector symbols;	  ///< By line: where its function last was in its table, plus 1.
	u64_vector chain;
};

/** Borrows its arguments. */
struct probed_stacks probed_stacks_of(struct tracker *tracker, struct live_kernel *kernel,
				      bool has_callers);
void probed_stacks_deinit(struct probed_stacks *stacks);

/** Adds the stack of an OBSERVED_STACK, as tracker_add_stack() does. */
struct opa_error *probed_stacks_add(struct probed_stacks *stacks, const struct record *record,
				    bool with_kernel, opa_index event, opa_index *ret);

#endif
