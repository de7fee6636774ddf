#include "format/block_writer.h"

#include "common/input.h"
#include "common/output.h"

#include <zstd_errors.h>

/** A plane of this size repays an entropy table of its own. */
enum {
	OWN_TABLE_SIZE = 256
};

/** Receives a message from protobuf-c piece by piece: each plane arrives as one piece. */
struct packing {
	ProtobufCBuffer buffer;
	char_vector bytes;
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

struct opa_error *block_writer_init(struct block_writer *writer, int fd, const char *name,
				    uint64_t segment, int level)
{
	writer->fd = fd;
	writer->name = name;
	writer->prefix = (struct block_prefix){ .version = OPA_FORMAT_VERSION, .segment = segment };
	writer->compressor = ZSTD_createCCtx();
	if (!writer->compressor)
		return error_no_memory();
	TRY(check_zstd(ZSTD_CCtx_setParameter(writer->compressor, ZSTD_c_compressionLevel, level)));
	return check_zstd(ZSTD_CCtx_setParameter(writer->compressor, ZSTD_c_checksumFlag, 1));
}

void block_writer_deinit(struct block_writer *writer)
{
	ZSTD_freeCCtx(writer->compressor);
	free(writer->stored.items);
}

static struct opa_error *compress_piece(struct block_writer *writer, ZSTD_inBuffer *in,
					ZSTD_EndDirective directive)
{
	char_vector *stored = &writer->stored;
	size_t unwritten;
	do {
		TRY(vector_reserve(stored, stored->count + ZSTD_compressBound(in->size - in->pos)));
		ZSTD_outBuffer out = { stored->items, stored->capacity, stored->count };
		unwritten = ZSTD_compressStream2(writer->compressor, &out, in, directive);
		TRY(check_zstd(unwritten));
		stored->count = out.pos;
	} while (unwritten);
	return NULL;
}

static struct opa_error *compress(struct block_writer *writer, const struct packing *packing)
{
	TRY(check_zstd(ZSTD_CCtx_setPledgedSrcSize(writer->compressor, packing->bytes.count)));
	ZSTD_inBuffer in = { .src = packing->bytes.items };
	for (size_t i = 0; i < packing->boundaries.count; i++) {
		in.size = packing->boundaries.items[i];
		if (in.size < packing->bytes.count)
			TRY(compress_piece(writer, &in, ZSTD_e_flush));
	}
	in.size = packing->bytes.count;
	return compress_piece(writer, &in, ZSTD_e_end);
}

struct opa_error *block_write(struct block_writer *writer, enum block_kind kind,
			      const Oparchive__Block *block)
{
	// Each frame holds an Archive of one block. Concatenated, they are one Archive of them all.
	Oparchive__Archive archive = OPARCHIVE__ARCHIVE__INIT;
	archive.n_block = 1;
	archive.block = (Oparchive__Block **)&block;
	AUTO(packing_deinit) struct packing packing = { .buffer.append = append };
	oparchive__archive__pack_to_buffer(&archive, &packing.buffer);
	TRY(packing.error);

	writer->stored.count = 0;
	TRY(vector_resize(&writer->stored, BLOCK_PREFIX_SIZE));
	TRY(compress(writer, &packing));
	writer->prefix.kind = (uint8_t)kind;
	writer->prefix.stored_size = (uint32_t)(writer->stored.count - BLOCK_PREFIX_SIZE);
	writer->prefix.inflated_size = (uint32_t)packing.bytes.count;
	block_prefix_encode(&writer->prefix, writer->stored.items);

	TRY(write_fully(writer->fd, writer->name, bytes_in(&writer->stored)));
	writer->prefix.sequence++;
	writer->size += writer->stored.count;
	return NULL;
}
