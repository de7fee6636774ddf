/* Choosing inputs that hold all of the data, and none of it twice, whatever their order. */
#ifndef MERGE_DUPLICATES_H
#define MERGE_DUPLICATES_H

#include "merge/staging.h"

struct candidate {
	const char *name;
	holding_vector holdings; ///< For the caller to free.
	const char *found_in;	 ///< Once it is left out: an input that holds its data.

	// Of two inputs with the same parts, these tell which has more.
	size_t damaged_parts;
	double duration;
	double magnitude;
	size_t rows;
};

/** Fills in a zeroed @p candidate. An input that could not be read holds nothing. */
struct opa_error *candidate_describe(const struct stage *stage, struct candidate *candidate);

/**
 * Sets found_in for each candidate that others wholly hold. Fails if one shares some of its data
 * with another and has more besides, since summed samples cannot be taken apart.
 */
struct opa_error *duplicates_find(struct candidate *candidates, size_t count);

#endif
