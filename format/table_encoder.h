/* Rows to a table's message in a block. */
#ifndef FORMAT_TABLE_ENCODER_H
#define FORMAT_TABLE_ENCODER_H

#include "common/arena.h"
#include "format/schema.h"
#include "spec/archive.pb-c.h"

/** Puts @p slice into @p block, which then borrows from @p arena and from the profile's texts.
 * For a table with no texts, @p profile may be NULL. */
struct opa_error *table_encode(struct arena *arena, const struct opa_profile *profile,
			       const struct row_slice *slice, Oparchive__Block *block);

#endif
