/* Rows to and from a table's message in a block. */
#ifndef FORMAT_TABLE_CODEC_H
#define FORMAT_TABLE_CODEC_H

#include "common/arena.h"
#include "common/vector.h"
#include "format/schema.h"
#include "spec/archive.pb-c.h"

struct row_slice {
	enum opa_table table;
	uint32_t first; ///< The number of the first row; 0 for measurements, which have none.
	uint32_t count;
	char *rows;
};

/** Puts @p slice into @p block, which then borrows from @p arena and from the profile's texts.
 * For a table with no texts, @p profile may be NULL. */
struct opa_error *table_encode(struct arena *arena, const struct opa_profile *profile,
			       const struct row_slice *slice, Oparchive__Block *block);

/** The table's message in @p block, or NULL. */
const ProtobufCMessage *table_message(const Oparchive__Block *block, enum opa_table table);

/** Set the first four members and zero the rest. */
struct table_decoder {
	struct opa_profile *profile; ///< Gets the texts.
	bool skips_times;
	/** Changes references, though not parents, to the numbers that the caller goes by. */
	void (*renumber)(void *context, enum opa_table target, uint64_t *numbers, size_t count);
	void *context;

	char_vector rows;
	u64_vector values;
	u64_vector parents;
};

void table_decoder_deinit(struct table_decoder *decoder);

/** The rows last until the next call. */
struct opa_error *table_decode(struct table_decoder *decoder, enum opa_table table,
			       const ProtobufCMessage *message, struct row_slice *ret);

struct opa_error *table_decode_times(const Oparchive__Samples *samples, u64_vector *ret);

#endif
