/* Choosing inputs that hold all of the data, and none of it twice, whatever their order. */
#ifndef INPUT_DUPLICATES_H
#define INPUT_DUPLICATES_H

#include "input/extent_index.h"
#include "input/load.h"

/** What is remembered of an input. */
struct candidate {
	const char *name;
	const char *found_in; ///< Once it is left out: an input that holds its data.
	extent_vector extents;
	u32_vector checksums; ///< Of the blocks of a damaged archive.
	bool is_original;     ///< It was not written from another profile, so it is no selection.

	// These tell which of two inputs has more.
	size_t exact_parts;
	size_t whole_parts;
	size_t exact_extents;
	size_t parts;
	double duration;
	double count;
	double weight;
	size_t rows;
};

/** Zeroed means no inputs. */
struct duplicate_search {
	struct extent_index index;
	VECTOR(struct candidate) candidates;
};

void duplicate_search_deinit(struct duplicate_search *search);

/** Adds the next input, which has a profile to itself. One that could not be read holds nothing. */
struct opa_error *duplicate_search_add(struct duplicate_search *search,
				       const struct loaded_input *input);

/**
 * Sets found_in for each candidate that others are sure to hold. Fails if one may share data with
 * another and have more besides, since summed samples cannot be taken apart.
 */
struct opa_error *duplicate_search_finish(struct duplicate_search *search);

/** The error for two inputs that may overlap, where neither is known to hold the other. */
struct opa_error *error_partial_overlap(const char *first, const struct extent *a,
					const char *second, const struct extent *b);

#endif
