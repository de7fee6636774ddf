/* Getting a fuzzer's bytes past an archive's checksums and compression. */
#include "common/hash.h"
#include "format/container.h"
#include "format/protobuf.h"
#include "format/table_decoder.h"
#include "tests/fuzz/target.h"

#include <zstd.h>

enum {
	UNPACK_BUDGET = 16 << 20,
	/** Readers ignore this flag, so it can ask for a block's checksums to stay wrong. */
	STAYS_DAMAGED = 0x80,
};

static enum block_kind kind_for(struct opa_bytes message)
{
	AUTO(arena_deinit) struct arena arena = { .budget = UNPACK_BUDGET };
	const Oparchive__Block *block;
	AUTO_ERROR struct opa_error *error =
		protobuf_unpack(&oparchive__block__descriptor, &arena, message, &block);
	if (error)
		return BLOCK_DEFINITIONS;
	if (block->header || block->end)
		return block->header ? BLOCK_HEADER : BLOCK_END;
	if (block->samples && block->samples->time && !block->samples->event)
		return BLOCK_TIMES;
	for (enum opa_table table = 0; table < OPA_TABLE_COUNT; table++)
		if (table_find(block, table).message)
			return block_kind_of(table);
	return BLOCK_TIMES + 1;
}

static void add_block(ZSTD_CCtx *compressor, struct block_prefix prefix, struct opa_bytes content,
		      char_vector *archive)
{
	size_t start = archive->count + BLOCK_PREFIX_SIZE, room = ZSTD_compressBound(content.size);
	OK(vector_reserve(archive, start + room));
	size_t size = ZSTD_compress2(compressor, archive->items + start, room, content.data,
				     content.size);
	REQUIRE(!ZSTD_isError(size));
	prefix.stored_size = (uint32_t)size;
	prefix.inflated_size = (uint32_t)content.size;
	prefix.stored_checksum = hash_checksum(bytes_at(archive->items + start, size));
	block_prefix_encode(&prefix, archive->items + archive->count);
	archive->count = start + size;
}

static void add_blocks(struct opa_bytes inflated, char_vector *archive)
{
	ZSTD_CCtx *compressor = ZSTD_createCCtx();
	ZSTD_CCtx_setParameter(compressor, ZSTD_c_compressionLevel, -1);
	ZSTD_CCtx_setParameter(compressor, ZSTD_c_checksumFlag, 1);
	struct block_prefix prefix = { .version = OPA_FORMAT_VERSION };
	struct wire_field block;
	for (struct cursor blocks = cursor_over(inflated, false); wire_take(&blocks, &block);) {
		prefix.kind = kind_for(block.content);
		prefix.segment += prefix.kind == BLOCK_HEADER;
		prefix.sequence = prefix.kind == BLOCK_HEADER ? 0 : prefix.sequence + 1;
		add_block(compressor, prefix, block.whole, archive);
	}
	ZSTD_freeCCtx(compressor);
}

static void mend_checksums(char *data, size_t size)
{
	for (size_t at = 0; at + BLOCK_PREFIX_SIZE <= size; at++) {
		struct opa_bytes rest = bytes_at(data + at, size - at);
		if (!block_marker_starts(rest))
			continue;
		struct block_prefix prefix;
		block_prefix_decode(rest, &prefix);
		if (prefix.flags & STAYS_DAMAGED)
			continue;
		struct cursor frame = cursor_over(rest, false);
		cursor_skip(&frame, BLOCK_PREFIX_SIZE);
		prefix.stored_checksum = hash_checksum(cursor_bytes(&frame, prefix.stored_size));
		block_prefix_encode(&prefix, data + at);
	}
}

void frame_archive(struct opa_bytes input, char_vector *ret)
{
	if (!block_marker_starts(input)) {
		add_blocks(input, ret);
		return;
	}
	OK(vector_append(ret, input.data, input.size));
	mend_checksums(ret->items, ret->count);
}
