/* Adding to a profile the names and load segments that its images' files can give. */
#ifndef SYMBOLS_NAME_COMPLETION_H
#define SYMBOLS_NAME_COMPLETION_H

#include "symbols/find/image_files.h"

/** An address to be named. */
struct spot {
	uint64_t address;
	opa_index image;
	opa_index symbol;
	bool is_sampled;
};

/** By address. */
struct image_spots {
	opa_index image;
	struct spot *spots;
	size_t count;
};

struct completion {
	struct opa_profile *profile;
	const struct line_source *lines;
	struct locator locator;
	struct opa_lookup *held; ///< What the profile had at the start.
	VECTOR(struct spot) spots;
	bool *has_loads; ///< By image.
	struct kallsyms *kallsyms;
};

/** Adds lines in the same pass, so that each image's files are found once. */
struct line_source {
	struct opa_error *(*are_lacking)(const struct completion *completion,
					 const struct image_spots *task, bool *ret);
	/** Is called once the spots have their names. */
	struct opa_error *(*add)(const struct completion *completion,
				 const struct image_spots *task, const struct image_files *files);
	bool of_whole_functions; ///< Where stacks end.
};

/**
 * Adds what the profile's locations lack, and looks for nothing that they have. Files with another
 * identity are noted in @p search. @p lines may be NULL.
 */
struct opa_error *profile_complete_from_files(struct opa_profile *profile,
					      const struct line_source *lines,
					      struct file_search *search, struct notices *notices);

typedef VECTOR(struct opa_location) location_vector;

/** Likewise adds the symbols at @p addresses, which need not be among the profile's locations. */
struct opa_error *profile_name_addresses(struct opa_profile *profile,
					 const location_vector *addresses,
					 struct file_search *search, struct notices *notices);

#endif
