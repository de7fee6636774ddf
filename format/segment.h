/* Moving the rows of one segment into a profile, where they have other numbers. */
#ifndef FORMAT_SEGMENT_H
#define FORMAT_SEGMENT_H

#include "common/ranges.h"
#include "format/leaf_locations.h"
#include "format/table_decoder.h"

/** What has become of a table's rows. Lost blocks leave holes, which cost no memory. */
struct row_map {
	uint32_t unchanged;   ///< Rows up to this have the same numbers in the profile.
	u32_vector indexes;   ///< In the profile, of each later row.
	range_vector extents; ///< Runs of numbers in the file; the value is a place in indexes.
};

/** Set the first member and zero the rest. */
struct segment_rows {
	unsigned flags; ///< enum opa_reader_flags
	struct row_map maps[OPA_TABLE_COUNT];
	/** With OPA_SKIP_CALLERS, the maps of locations and of stacks lead here. */
	struct leaf_locations leaves;
	uint64_t dangling; ///< References to rows that were never read. They become unknown.
};

/** Frees its memory, and makes it ready for the next segment. */
void segment_rows_clear(struct segment_rows *segment);

/** Fails unless the rows of each of a block's tables are numbered after all those added so far. */
struct opa_error *segment_check_numbers(const struct segment_rows *segment,
					const struct decoded_table *tables);

/** Renumbers the table's references in place, and adds all rows but samples to the profile. */
struct opa_error *segment_add_rows(struct segment_rows *segment, struct opa_profile *profile,
				   const struct decoded_table *decoded);

#endif
