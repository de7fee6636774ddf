#include "track/last_stack.h"

#include <sys/param.h>

void last_stack_deinit(struct last_stack *last)
{
	free(last->chain.items);
	free(last->stacks.items);
}

size_t last_stack_count_shared(const struct last_stack *last, struct cursor chain)
{
	size_t most = MIN(last->stacks.count, chain.left / CHAIN_ENTRY_SIZE), count = 0;
	for (; count < most; count++) {
		size_t from_end = (count + 1) * CHAIN_ENTRY_SIZE;
		if (memcmp(chain.next + chain.left - from_end,
			   last->chain.items + last->chain.count - from_end, CHAIN_ENTRY_SIZE) != 0)
			break;
	}
	return count;
}

struct opa_error *last_stack_replace(struct last_stack *last, struct cursor chain, size_t kept)
{
	last->chain.count = 0;
	last->stacks.count = kept;
	TRY(vector_append(&last->chain, chain.next, chain.left));
	return vector_resize(&last->stacks, chain.left / CHAIN_ENTRY_SIZE);
}
