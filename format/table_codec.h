/* Rows to and from a table's message in a block. References are numbered as in the file. */
#ifndef FORMAT_TABLE_CODEC_H
#define FORMAT_TABLE_CODEC_H

#include "common/arena.h"
#include "format/schema.h"
#include "spec/archive.pb-c.h"

struct row_slice {
	enum opa_table table;
	uint32_t first; ///< The number of the first row; 0 for measurements, which have none.
	uint32_t count;
	char *rows;
};

/** Puts @p slice into @p block, which then borrows from @p arena and from the profile's texts. */
struct opa_error *table_encode(struct arena *arena, const struct opa_profile *profile,
			       const struct row_slice *slice, Oparchive__Block *block);

/** The table's message in @p block, or NULL. */
const ProtobufCMessage *table_message(const Oparchive__Block *block, enum opa_table table);

/** Decodes rows into @p arena, and adds their texts to @p profile. */
struct opa_error *table_decode(struct arena *arena, struct opa_profile *profile,
			       enum opa_table table, const ProtobufCMessage *message,
			       struct row_slice *ret);

#endif
