#include "format/block_decoder.h"

#include "common/cursor.h"
#include "common/input.h"
#include "format/column_reader.h"
#include "format/protobuf.h"

#include <inttypes.h>
#include <sys/param.h>

/** The largest sound block takes about half of this to unpack. */
enum {
	UNPACK_BUDGET = 128 << 20
};

void block_decoder_deinit(struct block_decoder *decoder)
{
	free(decoder->times.items);
	ZSTD_freeDCtx(decoder->inflater);
	free(decoder->inflated.items);
	arena_deinit(&decoder->arena);
	free(decoder->rows.items);
}

/** Inflating in one call checks none of this. The header is that of RFC 8878, section 3.1.1.1. */
static struct opa_error *check_frame(struct opa_bytes frame)
{
	enum {
		HAS_CHECKSUM = 0x04,
		HAS_NO_WINDOW = 0x20,
		WINDOW_OF_32_MIB = (25 - 10) << 3,
	};
	struct cursor cursor = cursor_over(frame, false);
	uint32_t magic = cursor_u32(&cursor);
	uint8_t descriptor = cursor_u8(&cursor), window = cursor_u8(&cursor);
	if (magic != ZSTD_MAGICNUMBER || !(descriptor & HAS_CHECKSUM) ||
	    ZSTD_findFrameCompressedSize(frame.data, frame.size) != frame.size)
		return error_new(OPA_ERROR_CORRUPT, "it is not one zstd frame with a checksum");
	if (!(descriptor & HAS_NO_WINDOW) && window > WINDOW_OF_32_MIB)
		return error_new(OPA_ERROR_LIMIT, "its zstd window is past the limit of %d MiB",
				 BLOCK_MAX_INFLATED >> 20);
	return NULL;
}

static struct opa_error *unpack(struct block_decoder *decoder, size_t size, struct opa_bytes frame)
{
	TRY(check_frame(frame));
	if (!decoder->inflater && !(decoder->inflater = ZSTD_createDCtx()))
		return error_no_memory();
	TRY(vector_reserve(&decoder->inflated, size));
	decoder->inflated.count = size;
	if (ZSTD_decompressDCtx(decoder->inflater, decoder->inflated.items, size, frame.data,
				frame.size) != size)
		return error_new(OPA_ERROR_CORRUPT, "it does not inflate to its stated size");

	const Oparchive__Archive *archive;
	arena_deinit(&decoder->arena);
	decoder->arena.budget = UNPACK_BUDGET;
	TRY(protobuf_unpack(&oparchive__archive__descriptor, &decoder->arena,
			    bytes_in(&decoder->inflated), &archive));
	if (archive->n_block != 1)
		return error_new(OPA_ERROR_CORRUPT, "it holds %zu messages", archive->n_block);
	decoder->message = archive->block[0];
	decoder->unknown_fields = protobuf_count_unknown_fields(&archive->base);
	return NULL;
}

static struct opa_error *check_rows(const struct block_prefix *prefix, uint64_t count)
{
	if (count > BLOCK_MAX_ROWS)
		return error_new(OPA_ERROR_LIMIT, "it has %" PRIu64 " rows, past the limit of %d",
				 count, BLOCK_MAX_ROWS);
	if (count > BLOCK_ROWS_PER_BYTE * block_size(prefix))
		return error_new(OPA_ERROR_LIMIT,
				 "it has %" PRIu64
				 " rows, past the limit of %d for each of its bytes",
				 count, BLOCK_ROWS_PER_BYTE);
	return NULL;
}

static struct opa_error *decode_times(struct block_decoder *decoder,
				      const struct block_prefix *prefix)
{
	const Oparchive__Samples *samples = decoder->message->samples;
	if (!samples)
		return error_new(OPA_ERROR_CORRUPT, "it has no times");
	TRY(check_rows(prefix, samples->rows));
	TRY(vector_resize(&decoder->times, samples->rows));
	struct column_reader times;
	TRY(column_reader_open(samples->time, samples->rows, &times));
	for (size_t i = 0; i < samples->rows; i++)
		decoder->times.items[i] = column_next(&times);
	return NULL;
}

/** Rounded up, so that the next table's rows are aligned. */
static size_t room_for(const struct row_slice *slice)
{
	return roundup((size_t)slice->count * schema_of(slice->table)->row_size, sizeof(uint64_t));
}

static struct opa_error *decode_tables(struct block_decoder *decoder,
				       const struct block_prefix *prefix, unsigned flags)
{
	uint64_t count = 0;
	size_t size = 0;
	for (enum opa_table i = 0; i < OPA_TABLE_COUNT; i++) {
		struct decoded_table *table = &decoder->tables[i];
		*table = table_find(decoder->message, i);
		if (table->message && block_kind_of(i) != prefix->kind)
			return error_new(OPA_ERROR_CORRUPT, "%s do not belong in it",
					 opa_table_name(i));
		TRY(check_rows(prefix, count += table->slice.count));
		size += room_for(&table->slice);
	}
	TRY(vector_reserve(&decoder->rows, size));
	char *rows = decoder->rows.items;
	for (enum opa_table i = 0; i < OPA_TABLE_COUNT; i++) {
		struct decoded_table *table = &decoder->tables[i];
		table->slice.rows = rows;
		rows += room_for(&table->slice);
		if (table->slice.count)
			TRY(table_decode(table, flags & OPA_SKIP_TIMES));
	}
	return NULL;
}

struct opa_error *block_decode(struct block_decoder *decoder, const struct block_prefix *prefix,
			       struct opa_bytes frame, unsigned flags)
{
	TRY(unpack(decoder, prefix->inflated_size, frame));
	return prefix->kind == BLOCK_TIMES ? decode_times(decoder, prefix)
					   : decode_tables(decoder, prefix, flags);
}
