#include "format/block_packer.h"

#include "common/hash.h"

#include <sys/param.h>
#include <zstd_errors.h>

enum {
	/** A plane of this size repays an entropy table of its own. */
	OWN_TABLE_SIZE = 256,
	/** Samples and their times hardly repeat, so searching harder for repeats only takes time.
	 */
	MAX_LEVEL_FOR_SAMPLES = 3,
	/** Repeats lie within a plane, so a larger hash table mostly wastes memory. */
	PLANE_BITS = 18,
	MAX_LEVEL_FOR_SMALL_TABLE = 9,
	/** It is a header of zeros. */
	EMPTY_ZSTD_BLOCK_SIZE = 3,
};

/** Receives a message from protobuf-c piece by piece: each plane arrives as one piece. */
struct packing {
	ProtobufCBuffer buffer;
	char_vector bytes;
	size_t rows;
	u32_vector boundaries; ///< Where the compressor should start afresh with its statistics.
	struct opa_error *error;
};

static void packing_deinit(struct packing *packing)
{
	free(packing->bytes.items);
	free(packing->boundaries.items);
}

static struct opa_error *add_piece(struct packing *packing, size_t size, const uint8_t *data)
{
	size_t start = packing->bytes.count;
	TRY(vector_append(&packing->bytes, data, size));
	// Long names are large pieces too, but their neighbours are alike.
	bool is_text = size >= OWN_TABLE_SIZE && data[0] >= ' ' && data[size / 2] >= ' ' &&
		       data[0] < 0x7f && !memchr(data, '\0', size);
	if (size < OWN_TABLE_SIZE || is_text)
		return NULL;

	u32_vector *boundaries = &packing->boundaries;
	size_t last = boundaries->count ? boundaries->items[boundaries->count - 1] : 0;
	if (start - last >= OWN_TABLE_SIZE)
		TRY(vector_push(boundaries, (uint32_t)start));
	return vector_push(boundaries, (uint32_t)packing->bytes.count);
}

static void append(ProtobufCBuffer *buffer, size_t size, const uint8_t *data)
{
	struct packing *packing = (struct packing *)buffer;
	if (!packing->error)
		packing->error = add_piece(packing, size, data);
}

static struct opa_error *check_zstd(size_t result)
{
	if (!ZSTD_isError(result))
		return NULL;
	if (ZSTD_getErrorCode(result) == ZSTD_error_memory_allocation)
		return error_no_memory();
	return error_new(OPA_ERROR_USAGE, "cannot compress: %s", ZSTD_getErrorName(result));
}

void block_packer_deinit(struct block_packer *packer)
{
	ZSTD_freeCCtx(packer->compressor);
	free(packer->stored.items);
}

static struct opa_error *compress_piece(struct block_packer *packer, ZSTD_inBuffer *in,
					ZSTD_EndDirective directive)
{
	char_vector *stored = &packer->stored;
	size_t unwritten;
	do {
		TRY(vector_reserve(stored, stored->count + ZSTD_compressBound(in->size - in->pos)));
		ZSTD_outBuffer out = { stored->items, stored->capacity, stored->count };
		unwritten = ZSTD_compressStream2(packer->compressor, &out, in, directive);
		TRY(check_zstd(unwritten));
		stored->count = out.pos;
	} while (unwritten);
	return NULL;
}

/** Keeps a block that compresses very well within the limits, by empty zstd blocks. */
static struct opa_error *pad(struct block_packer *packer, size_t start,
			     const struct packing *packing)
{
	size_t end = start + MAX(howmany(packing->bytes.count, BLOCK_INFLATED_PER_BYTE),
				 howmany(packing->rows, BLOCK_ROWS_PER_BYTE));
	size_t missing = end - MIN(end, packer->stored.count);
	return vector_resize(&packer->stored,
			     packer->stored.count + roundup(missing, EMPTY_ZSTD_BLOCK_SIZE));
}

static struct opa_error *compress(struct block_packer *packer, enum block_kind kind,
				  const struct packing *packing)
{
	if (!packer->compressor && !(packer->compressor = ZSTD_createCCtx()))
		return error_no_memory();
	TRY(check_zstd(ZSTD_CCtx_setParameter(packer->compressor, ZSTD_c_checksumFlag, 1)));
	bool holds_samples = kind == BLOCK_MEASUREMENTS || kind == BLOCK_TIMES;
	int level = holds_samples ? MIN(packer->level, MAX_LEVEL_FOR_SAMPLES) : packer->level;
	TRY(check_zstd(ZSTD_CCtx_setParameter(packer->compressor, ZSTD_c_compressionLevel, level)));
	bool has_small_table = kind == BLOCK_DEFINITIONS && packing->bytes.count >> PLANE_BITS &&
			       level <= MAX_LEVEL_FOR_SMALL_TABLE;
	TRY(check_zstd(ZSTD_CCtx_setParameter(packer->compressor, ZSTD_c_hashLog,
					      has_small_table ? PLANE_BITS : 0)));
	TRY(check_zstd(ZSTD_CCtx_setPledgedSrcSize(packer->compressor, packing->bytes.count)));
	size_t start = packer->stored.count - BLOCK_PREFIX_SIZE;
	ZSTD_inBuffer in = { .src = packing->bytes.items };
	for (size_t i = 0; i < packing->boundaries.count; i++) {
		in.size = packing->boundaries.items[i];
		TRY(compress_piece(packer, &in, ZSTD_e_flush));
	}
	in.size = packing->bytes.count;
	TRY(compress_piece(packer, &in, ZSTD_e_flush));
	TRY(pad(packer, start, packing));
	return compress_piece(packer, &in, ZSTD_e_end);
}

struct opa_error *block_pack(struct block_packer *packer, struct block_prefix prefix,
			     const Oparchive__Block *block, size_t rows)
{
	// Each frame holds an Archive of one block. Concatenated, they are one Archive of them all.
	Oparchive__Archive archive = OPARCHIVE__ARCHIVE__INIT;
	archive.n_block = 1;
	archive.block = (Oparchive__Block **)&block;
	AUTO(packing_deinit) struct packing packing = { .buffer.append = append, .rows = rows };
	oparchive__archive__pack_to_buffer(&archive, &packing.buffer);
	TRY(packing.error);

	size_t start = packer->stored.count + BLOCK_PREFIX_SIZE;
	TRY(vector_resize(&packer->stored, start));
	TRY(compress(packer, prefix.kind, &packing));
	struct opa_bytes frame =
		bytes_at(packer->stored.items + start, packer->stored.count - start);
	prefix.version = OPA_FORMAT_VERSION;
	prefix.stored_size = (uint32_t)frame.size;
	prefix.stored_checksum = hash_checksum(frame);
	prefix.inflated_size = (uint32_t)packing.bytes.count;
	block_prefix_encode(&prefix, packer->stored.items + start - BLOCK_PREFIX_SIZE);
	return NULL;
}
