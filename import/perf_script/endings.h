/*
 * Numbering the endings of call chains by their text alone. The outermost callers come last, and
 * most samples share them with an earlier one:
 *
 *     node 7 1.000100: cpu-clock:
 *         scan (node)
 *         parse (node)    .  The longest ending has all of the callers,
 *         run (node)      |  .  a shorter one the last two steps of bytes,
 *         main (node)     |  |  .  and the shortest the last step.
 *     (a blank line)
 */
#ifndef IMPORT_PERF_SCRIPT_ENDINGS_H
#define IMPORT_PERF_SCRIPT_ENDINGS_H

#include "common/hash.h"
#include "common/intern.h"

/** Each ending is this much longer than the one before, or else has the rest. */
#define ENDING_STEP HASH_LINK_SIZE

/** The endings of one chain. Distinct endings are numbered from 1, as they come. */
struct chain_endings {
	uint64_t start, end; ///< The offsets of the newline after its leaf, and of its blank line.
	uint32_t steps;	     ///< Of its longest ending.
	uint32_t old_steps;  ///< Of the longest that came before.
	uint32_t old;	     ///< The number of that, or 0.
	uint32_t first_new;  ///< The number of the next longer one, which the others follow.
};

typedef VECTOR(struct chain_endings) chain_endings_vector;

struct ending_numbers {
	struct intern table;
	chain_endings_vector chains; ///< Only those that have an ending.

	// The last of those, which have no numbers yet.
	size_t waiting;
	VECTOR(struct fingerprint) fingerprints;
};

struct ending_numbers ending_numbers_empty(void);
void ending_numbers_deinit(struct ending_numbers *numbers);

/** @p callers start at @p offset, with the newline before the first. */
struct opa_error *ending_numbers_add(struct ending_numbers *numbers, struct opa_bytes callers,
				     uint64_t offset);

/** Replaces the contents of @p ret with the chains that were added since the last call. */
struct opa_error *ending_numbers_take(struct ending_numbers *numbers, chain_endings_vector *ret);

#endif
