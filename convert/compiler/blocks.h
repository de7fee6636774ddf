/* A function's basic blocks: the stretches of instructions that always run together. */
#ifndef CONVERT_COMPILER_BLOCKS_H
#define CONVERT_COMPILER_BLOCKS_H

#include "symbols/debug/contents.h"

struct block_instruction {
	uint64_t address; ///< The image's, as in a location.
	bool starts_block;
};

typedef VECTOR(struct block_instruction) instruction_vector;

/**
 * Replaces @p ret with the instructions of @p function in order, without padding and data. There
 * are none if the code is not to be had whole, or cannot be decoded.
 */
struct opa_error *blocks_find(const struct opa_profile *profile, const struct opa_lookup *lookup,
			      struct contents *contents, const struct opa_symbol *function,
			      instruction_vector *ret);

#endif
