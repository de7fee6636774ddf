#include "common/decompress.h"

#include "common/gzip_check.h"

#include <archive.h>
#include <sys/param.h>

static const struct {
	const char *name;
	int filter;
} compressions[] = {
	[COMPRESSION_GZIP] = { "gzip", ARCHIVE_FILTER_GZIP },
	[COMPRESSION_XZ] = { "xz", ARCHIVE_FILTER_XZ },
	[COMPRESSION_ZSTD] = { "zstd", ARCHIVE_FILTER_ZSTD },
};

struct decompressor {
	struct archive *archive;
	enum compression compression;
	struct input *packed;
	struct opa_error *read_error; ///< Of `packed`, on its way through libarchive.
	bool packed_ended;
	bool is_open;
	bool passed_limit;
	struct inflation limit;
	struct gzip_check check;
	struct input output;
};

enum compression compression_of(struct opa_bytes start)
{
	if (bytes_start_with(start, "\x1f\x8b"))
		return COMPRESSION_GZIP;
	if (bytes_start_with(start, "\3757zXZ"))
		return COMPRESSION_XZ;
	// pzstd puts a skippable frame, which holds a size, before each of its frames.
	static const char pzstd[] = "\x50\x2a\x4d\x18\4\0\0\0";
	size_t skipped = sizeof(pzstd) - 1 + sizeof(uint32_t);
	if (start.size > skipped && memcmp(start.data, pzstd, sizeof(pzstd) - 1) == 0)
		start = bytes_at(start.data + skipped, start.size - skipped);
	return bytes_start_with(start, "\x28\xb5\x2f\xfd") ? COMPRESSION_ZSTD : COMPRESSION_NONE;
}

const char *compression_name(enum compression compression)
{
	return compressions[compression].name;
}

static la_ssize_t read_packed(struct archive *archive, void *context, const void **ret)
{
	struct decompressor *decompressor = context;
	struct opa_bytes piece = { 0 };
	struct opa_error *error = input_peek(decompressor->packed, 1, &piece);
	if (!error && decompressor->compression == COMPRESSION_GZIP)
		error = gzip_check_packed(&decompressor->check, piece);
	if (error) {
		opa_error_destroy(decompressor->read_error);
		decompressor->read_error = error;
		return ARCHIVE_FATAL;
	}
	input_consume(decompressor->packed, piece.size);
	decompressor->packed_ended = !piece.size;
	*ret = piece.data;
	return (la_ssize_t)piece.size;
}

/** Gives one of libarchive's statuses. */
static int next_block(struct decompressor *decompressor, struct opa_bytes *ret)
{
	struct archive *archive = decompressor->archive;
	int status = ARCHIVE_OK;
	if (!decompressor->is_open) {
		struct archive_entry *entry;
		decompressor->is_open = true;
		status = archive_read_open(archive, decompressor, NULL, read_packed, NULL)
				 ?: archive_read_next_header(archive, &entry);
	}
	const void *data = NULL;
	size_t size = 0;
	status = status ?: archive_read_data_block(archive, &data, &size, &(la_int64_t){ 0 });
	*ret = bytes_at(data, status == ARCHIVE_OK ? size : 0);
	return status;
}

static struct opa_error *inflate_more(void *context, char_vector *buffer)
{
	struct decompressor *decompressor = context;
	struct opa_bytes block;
	int status = next_block(decompressor, &block);
	if (decompressor->read_error)
		return TAKE(decompressor->read_error);
	if (status < ARCHIVE_OK && archive_errno(decompressor->archive) == ENOMEM)
		return error_no_memory();
	// libarchive takes a failure before the first byte for an empty file.
	if (!block.size && !decompressor->output.offset && !buffer->count) {
		decompressor->output.fault = "its compressed data is cut short, corrupt or empty";
		return NULL;
	}
	if (status < ARCHIVE_OK) {
		decompressor->output.fault =
			decompressor->packed_ended
				? "its compressed data is cut short"
				: "its compressed data is corrupt, so values may be wrong";
		return NULL;
	}

	uint64_t stored = (uint64_t)MAX(archive_filter_bytes(decompressor->archive, -1), 0);
	if (decompressor->compression == COMPRESSION_GZIP) {
		gzip_check_inflated(&decompressor->check, block, stored);
		if (!block.size && !gzip_check_passed(&decompressor->check, stored))
			decompressor->output.fault =
				"it fails gzip's checksum, or does not end with one, so values may be wrong";
	}
	struct opa_error *excess = inflation_add(&decompressor->limit, block.size, stored);
	decompressor->passed_limit = excess;
	return excess ?: vector_append(buffer, block.data, block.size);
}

struct opa_error *decompressor_create(struct input *packed, enum compression compression,
				      struct inflation limit, struct decompressor **ret)
{
	AUTO(decompressor_guard) struct decompressor *decompressor = NULL;
	TRY(ALLOCATE(decompressor, 1));
	*decompressor = (struct decompressor){
		.archive = archive_read_new(),
		.compression = compression,
		.packed = packed,
		.limit = limit,
		.output = input_from(packed->fd, packed->name),
	};
	decompressor->output.decoder = (struct input_decoder){ inflate_more, decompressor };
	// Left to choose, libarchive would go on to take apart an archive's own zstd frames.
	struct archive *archive = decompressor->archive;
	if (!archive || archive_read_support_format_raw(archive) != ARCHIVE_OK ||
	    archive_read_support_format_empty(archive) != ARCHIVE_OK ||
	    archive_read_append_filter(archive, compressions[compression].filter) < ARCHIVE_WARN)
		return error_no_memory();
	*ret = TAKE(decompressor);
	return NULL;
}

void decompressor_destroy(struct decompressor *decompressor)
{
	if (!decompressor)
		return;
	archive_read_free(decompressor->archive);
	opa_error_destroy(decompressor->read_error);
	gzip_check_deinit(&decompressor->check);
	input_deinit(&decompressor->output);
	free(decompressor);
}

struct input *decompressor_output(struct decompressor *decompressor)
{
	return &decompressor->output;
}

bool decompressor_passed_limit(const struct decompressor *decompressor)
{
	return decompressor->passed_limit;
}
