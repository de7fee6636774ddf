#include "convert/export/gzip_writer.h"

#include "common/input.h"
#include "convert/export/deflate.h"

#include <endian.h>

enum {
	/** Stacks repeat at length, so the default level takes twice the time for little. */
	LEVEL = 2,
	PIECE_SIZE = 1 << 20,
};

void gzip_writer_deinit(struct gzip_writer *writer)
{
	for (size_t i = 0; i < ARRAY_SIZE(writer->pieces); i++) {
		task_deinit(&writer->pieces[i].task);
		free(writer->pieces[i].plain.items);
		free(writer->pieces[i].deflated.items);
	}
	free(writer->waiting.items);
}

static struct opa_error *deflate_piece(void *context)
{
	struct gzip_piece *piece = context;
	piece->checksum = (uint32_t)crc32(0, (Bytef *)piece->plain.items, (uInt)piece->plain.count);
	struct deflate_options options = { LEVEL, -MAX_WBITS, Z_DEFAULT_STRATEGY,
					   piece->is_last ? Z_FINISH : Z_SYNC_FLUSH };
	return deflate_bytes(bytes_in(&piece->plain), options, &piece->deflated);
}

/** Writes the oldest piece, if it is in use, and gives it for the next. */
static struct opa_error *recycle_piece(struct gzip_writer *writer, struct gzip_piece **ret)
{
	static const char header[] = { 0x1f, '\x8b', Z_DEFLATED, 0, 0, 0, 0, 0, 0, 3 };
	if (!writer->started)
		fwrite(header, 1, sizeof(header), writer->out);
	struct gzip_piece *piece = &writer->pieces[writer->started++ % ARRAY_SIZE(writer->pieces)];
	TRY(task_finish(&piece->task));
	if (piece->deflated.count)
		fwrite(piece->deflated.items, 1, piece->deflated.count, writer->out);
	if (piece->plain.count)
		writer->checksum = (uint32_t)crc32_combine(writer->checksum, piece->checksum,
							   (z_off_t)piece->plain.count);
	writer->size += (uint32_t)piece->plain.count;
	piece->plain.count = piece->deflated.count = 0;
	*ret = piece;
	return NULL;
}

static struct opa_error *start_piece(struct gzip_writer *writer, bool is_last)
{
	struct gzip_piece *piece;
	TRY(recycle_piece(writer, &piece));
	char_vector emptied = piece->plain;
	piece->plain = writer->waiting;
	piece->is_last = is_last;
	writer->waiting = emptied;
	task_start(&piece->task, deflate_piece, piece);
	return NULL;
}

struct opa_error *gzip_writer_advance(struct gzip_writer *writer)
{
	return writer->waiting.count < PIECE_SIZE ? NULL : start_piece(writer, false);
}

struct opa_error *gzip_writer_finish(struct gzip_writer *writer)
{
	TRY(start_piece(writer, true));
	struct gzip_piece *piece;
	for (size_t i = 0; i < ARRAY_SIZE(writer->pieces); i++)
		TRY(recycle_piece(writer, &piece));
	uint32_t trailer[] = { htole32(writer->checksum), htole32(writer->size) };
	fwrite(trailer, 1, sizeof(trailer), writer->out);
	return NULL;
}
