/* Inflating one block and decoding its rows, with nothing known of the blocks around it. */
#ifndef FORMAT_BLOCK_DECODER_H
#define FORMAT_BLOCK_DECODER_H

#include "common/arena.h"
#include "format/container.h"
#include "format/table_decoder.h"

#include <zstd.h>

/** Zero it. The results last until it decodes again. */
struct block_decoder {
	const Oparchive__Block *message;
	struct decoded_table tables[OPA_TABLE_COUNT];
	u64_vector times; ///< Of a block of times, which has no tables.
	size_t unknown_fields;

	ZSTD_DCtx *inflater;
	char_vector inflated;
	struct arena arena;
	char_vector rows;
};

void block_decoder_deinit(struct block_decoder *decoder);

/** @p prefix must be within the limits. @p flags are of enum opa_reader_flags. */
struct opa_error *block_decode(struct block_decoder *decoder, const struct block_prefix *prefix,
			       struct opa_bytes frame, unsigned flags);

#endif
