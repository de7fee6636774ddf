/*
 * A cache of a thread's last stack. The next sample mostly has the same outer frames, and their
 * rows need not be looked up again.
 *
 *     height        4      3       2      1      0
 *     last chain    USER   lex     parse  run    main
 *     its stacks    0      0       12     11     10
 *     next chain    USER   expand  parse  run    main
 *
 * These chains are equal up to height 2, so the next stack is `expand` called from row 12. Only
 * return addresses in user code that no marker follows have rows here, since the rest depend on
 * more than the process's mappings.
 */
#ifndef TRACK_LAST_STACK_H
#define TRACK_LAST_STACK_H

#include "common/vector.h"
#include "track/chain.h"

/** How a stack ends at its root. */
struct stack_end {
	enum opa_cut cut;
	bool is_at_junk; ///< The chain goes on, with addresses that mean nothing.
};

/** Zeroed means empty. */
struct last_stack {
	uint64_t space_version;
	struct stack_end end;
	char_vector chain;
	u32_vector stacks; ///< By height; 0 where there is none.
};

void last_stack_deinit(struct last_stack *last);

/** How many entries, from the root, @p chain has in common with the last one. */
size_t last_stack_count_shared(const struct last_stack *last, struct cursor chain);

/** Makes @p chain the last. It keeps the @p kept lowest stacks, and the caller sets the others. */
struct opa_error *last_stack_replace(struct last_stack *last, struct cursor chain, size_t kept);

#endif
