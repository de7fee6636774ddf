/*
 * A profile's discriminators, by address. LLVM packs two numbers into each: which of a line's
 * blocks the code belongs to, and how many turns of a loop an unrolled copy of it stands for.
 */
#ifndef CONVERT_COMPILER_DISCRIMINATORS_H
#define CONVERT_COMPILER_DISCRIMINATORS_H

#include "common/intern.h"
#include "common/ranges.h"
#include "format/model.h"

/** Zeroed means none. */
struct discriminators {
	struct intern groups; ///< Of an image and a depth.
	range_vector ranges;
};

struct discriminator {
	uint32_t base;
	uint32_t duplication; ///< At least 1.
};

struct opa_error *discriminators_index(const struct opa_profile *profile,
				       struct discriminators *ret);
void discriminators_deinit(struct discriminators *discriminators);

/** That of the frame with @p depth parents, among those at an address. */
struct discriminator discriminators_find(const struct discriminators *discriminators,
					 opa_index image, uint64_t address, uint32_t depth);

#endif
