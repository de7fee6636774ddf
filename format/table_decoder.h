/* A table's message to rows. Only the last step touches a profile, so any thread can do the rest.
 */
#ifndef FORMAT_TABLE_DECODER_H
#define FORMAT_TABLE_DECODER_H

#include "common/vector.h"
#include "format/schema.h"
#include "spec/archive.pb-c.h"

struct decoded_table {
	const ProtobufCMessage *message;    ///< NULL if the block has none of its rows.
	struct row_slice slice;		    ///< Numbered as in the file.
	uint32_t greatest[OPA_TABLE_COUNT]; ///< Of its references to each table.
};

/** Finds the table in @p block, and gives everything but its rows. */
struct decoded_table table_find(const Oparchive__Block *block, enum opa_table table);

/** Fills table->slice.rows, which the caller provides, with everything but texts. */
struct opa_error *table_decode(struct decoded_table *table, bool skips_times);

/** Adds the table's texts to @p profile, and to its rows. */
struct opa_error *table_add_texts(const struct decoded_table *table, struct opa_profile *profile);

#endif
