/*
 * What an input holds of one part of a run, and how that relates to what another holds.
 *
 * Summed samples cannot be compared one by one, so these go by what the rows claim. Each answers
 * on the safe side: two extents may overlap unless their claims rule it out, and one covers another
 * only if their claims prove it. Anything in between is refused by the caller.
 */
#ifndef INPUT_EXTENT_H
#define INPUT_EXTENT_H

#include "input/portions.h"

/** Its rows are those of one profile, which the functions below are given. */
struct extent {
	struct opa_portion portion; ///< A whole part is one with no filter and no bounds in time.
	/** Stands for the damaged files and exports that the run came through; 0 if there are none.
	 */
	uint64_t copy;
	uint32_t input;
};

static inline bool extent_is_whole(const struct extent *extent)
{
	return portion_is_whole(&extent->portion);
}

/** Whether it has all the samples that it claims. */
static inline bool extent_is_exact(const struct extent *extent)
{
	return !extent->copy && !extent->portion.damaged;
}

/** Both are of one part of one recording, though their runs may have different ids. */
bool extents_may_overlap(const struct opa_profile *profile, const struct extent *a,
			 const struct extent *b);

/** Whether @p count extents of the same part together have every sample that @p inner has. */
bool extents_cover(const struct opa_profile *profile, const struct extent *outer, size_t count,
		   const struct extent *inner);

#endif
