/* Packing, compressing and framing the blocks of one segment. */
#ifndef FORMAT_BLOCK_WRITER_H
#define FORMAT_BLOCK_WRITER_H

#include "common/vector.h"
#include "format/container.h"
#include "spec/archive.pb-c.h"

#include <zstd.h>

struct block_writer {
	int fd;
	const char *name;
	uint64_t size;		    ///< Bytes written so far.
	struct block_prefix prefix; ///< Of the next block.
	ZSTD_CCtx *compressor;
	char_vector stored;
};

/** @p writer must be zeroed, and needs deinit even after a failure. */
struct opa_error *block_writer_init(struct block_writer *writer, int fd, const char *name,
				    uint64_t segment, int level);
void block_writer_deinit(struct block_writer *writer);

/** Writes the whole block with one call, so that a kill seldom tears it. */
struct opa_error *block_write(struct block_writer *writer, enum block_kind kind,
			      const Oparchive__Block *block);

#endif
