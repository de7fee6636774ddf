/* The framing of a block, and the limits of one. See "Container" in spec/format.md. */
#ifndef FORMAT_CONTAINER_H
#define FORMAT_CONTAINER_H

#include "format/schema.h"

/** How every block starts: a skippable frame's magic and length, then the sync marker. */
#define BLOCK_MARKER "\x5b\x2a\x4d\x18\x24\x00\x00\x00OPA\x1a"

enum {
	BLOCK_MARKER_SIZE = sizeof(BLOCK_MARKER) - 1,
	BLOCK_PREFIX_SIZE = 44,
	BLOCK_MAX_INFLATED = 32 << 20,
	BLOCK_MAX_STORED = 33 << 20,
	BLOCK_MAX_ROWS = 1 << 18,
	/** For each byte of a block, so that a small file cannot ask for much memory or time. */
	BLOCK_INFLATED_PER_BYTE = 256,
	BLOCK_ROWS_PER_BYTE = 16,
};

enum block_flag {
	BLOCK_MUST_UNDERSTAND = 1,
	BLOCK_SAFE_TO_COPY = 2, ///< It refers to no row, and stays true in any merge or selection.
};

enum block_kind {
	BLOCK_HEADER = 1,
	BLOCK_DEFINITIONS,
	BLOCK_ATTACHMENTS,
	BLOCK_MEASUREMENTS,
	BLOCK_END,
	BLOCK_TIMES,
};

/** The skippable frame that comes before each block's compressed frame. */
struct block_prefix {
	uint16_t version;
	uint8_t kind;
	uint8_t flags;
	uint32_t stored_size;
	uint32_t inflated_size;
	uint64_t segment;
	uint32_t sequence;
	uint32_t stored_checksum;
};

/** A block as it is in a file. The frame is borrowed. */
struct raw_block {
	struct block_prefix prefix;
	struct opa_bytes frame;
};

/** What an end block states, so that a reader can tell what is missing. */
struct sample_totals {
	uint64_t rows;
	uint64_t count;
	uint64_t weight;
};

static inline void sample_totals_add(struct sample_totals *totals, const struct opa_sample *sample)
{
	totals->rows++;
	totals->count += (uint64_t)sample->count;
	totals->weight += (uint64_t)sample->weight;
}

/** With its prefix. */
static inline uint64_t block_size(const struct block_prefix *prefix)
{
	return BLOCK_PREFIX_SIZE + (uint64_t)prefix->stored_size;
}

static inline bool block_kind_is_known(uint8_t kind)
{
	return kind >= BLOCK_HEADER && kind <= BLOCK_TIMES;
}

static inline enum block_kind block_kind_of(enum opa_table table)
{
	static const enum block_kind kinds[] = {
		[TABLE_DEFINITIONS] = BLOCK_DEFINITIONS,
		[TABLE_ATTACHMENTS] = BLOCK_ATTACHMENTS,
		[TABLE_MEASUREMENTS] = BLOCK_MEASUREMENTS,
	};
	return kinds[schema_of(table)->kind];
}

void block_prefix_encode(const struct block_prefix *prefix, char ret[BLOCK_PREFIX_SIZE]);

/** Whether @p bytes start with a whole prefix whose checksum is right. */
bool block_prefix_decode(struct opa_bytes bytes, struct block_prefix *ret);

/** The offset of the first sound prefix at or after @p from, or bytes.size if there is none. */
size_t block_prefix_find(struct opa_bytes bytes, size_t from, struct block_prefix *ret);

/** Whether @p bytes start with the marker, or with as much of it as they have room for. */
bool block_marker_starts(struct opa_bytes bytes);

#endif
