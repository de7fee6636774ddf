/* Which inputs hold which parts of which recordings: how the same data is found when it recurs. */
#ifndef INPUT_EXTENT_INDEX_H
#define INPUT_EXTENT_INDEX_H

#include "common/intern.h"
#include "input/extent.h"

/** Most selections from one part that are compared with one another. */
#define MAX_PORTIONS_OF_PART 4096

typedef VECTOR(struct extent) extent_vector;

struct index_entry {
	struct extent extent;
	uint32_t next; ///< One more than the place of another with the same name, or 0.
};

/** Zeroed means empty. */
struct extent_index {
	/** Has the ids of runs, and the filters, that extents refer to. */
	struct opa_profile *profile;
	u32_vector last_origin;	    ///< By run.
	u32_vector previous_origin; ///< By origin: another of the same run.
	struct intern chains;	    ///< From a name of a part to its entries.
	VECTOR(struct index_entry) entries;
};

void extent_index_deinit(struct extent_index *index);

/**
 * Appends the extents of one input, and does not enter them. That input has all of the parts in
 * @p source, and its origins from @p first_origin on.
 */
struct opa_error *extent_index_describe(struct extent_index *index,
					const struct opa_profile *source, opa_index first_origin,
					uint32_t input, extent_vector *ret);

/** Replaces @p ret with the entered extents that may overlap @p extent. */
struct opa_error *extent_index_find(const struct extent_index *index, const struct extent *extent,
				    extent_vector *ret);

struct opa_error *extent_index_enter(struct extent_index *index, const struct extent *extent);

#endif
