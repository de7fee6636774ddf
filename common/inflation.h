/* How much a compressed input may hold, so that a small file cannot ask for much memory or time. */
#ifndef COMMON_INFLATION_H
#define COMMON_INFLATION_H

#include "common/error.h"

#include <inttypes.h>

/** Set the first three members. */
struct inflation {
	const char *unit; ///< What is counted, such as "bytes".
	uint64_t allowance;
	unsigned ratio; ///< So many more for each stored byte.
	uint64_t count;
};

static inline uint64_t inflation_most(const struct inflation *inflation, uint64_t stored)
{
	return inflation->allowance + stored * inflation->ratio;
}

/** Counts @p added more, which the first @p stored bytes gave. Fails past the limit. */
static inline struct opa_error *inflation_add(struct inflation *inflation, uint64_t added,
					      uint64_t stored)
{
	if (!__builtin_add_overflow(inflation->count, added, &inflation->count) &&
	    inflation->count <= inflation_most(inflation, stored))
		return NULL;
	return error_new(OPA_ERROR_LIMIT,
			 "it inflates past the limit of %" PRIu64
			 " %s, plus %u for each stored byte",
			 inflation->allowance, inflation->unit, inflation->ratio);
}

#endif
