/* Moving the rows of one segment into a profile, where they have other numbers. */
#ifndef FORMAT_SEGMENT_H
#define FORMAT_SEGMENT_H

#include "common/ranges.h"
#include "format/table_codec.h"

/** What has become of a table's rows. Lost blocks leave holes, which cost no memory. */
struct row_map {
	u32_vector indexes;   ///< In the profile, of each row read so far.
	range_vector extents; ///< Runs of numbers in the file; the value is a place in indexes.
};

struct segment_rows {
	struct row_map maps[OPA_TABLE_COUNT];
	uint64_t dangling; ///< References to rows that were never read. They become unknown.
};

/** Leaves @p segment zeroed, ready for the next one. */
void segment_rows_deinit(struct segment_rows *segment);

/** Renumbers the references of @p slice in place, and adds all rows but samples to the profile. */
struct opa_error *segment_add_rows(struct segment_rows *segment, struct opa_profile *profile,
				   const struct row_slice *slice);

#endif
