/* Packing, compressing and framing a block. */
#ifndef FORMAT_BLOCK_PACKER_H
#define FORMAT_BLOCK_PACKER_H

#include "common/vector.h"
#include "format/container.h"
#include "spec/archive.pb-c.h"

#include <zstd.h>

/** Set the first member and zero the rest. */
struct block_packer {
	int level;
	ZSTD_CCtx *compressor;
	char_vector stored;
};

void block_packer_deinit(struct block_packer *packer);

/**
 * Appends a whole block to packer->stored. @p prefix gives its kind, segment and sequence, and
 * @p rows is the number in all its tables.
 */
struct opa_error *block_pack(struct block_packer *packer, struct block_prefix prefix,
			     const Oparchive__Block *block, size_t rows);

#endif
