#include "convert/export/gzip_writer.h"

#include <endian.h>
#include <zlib.h>

enum {
	/** Stacks repeat at length, so the default level takes twice the time for little. */
	LEVEL = 2,
	MEMORY_LEVEL = 8,
	PIECE_SIZE = 1 << 20,
	/** An empty stored block, which ends a piece on a whole byte. */
	FLUSH_SIZE = 16,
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
	AUTO(deflateEnd) z_stream deflater = { 0 };
	if (deflateInit2(&deflater, LEVEL, Z_DEFLATED, -MAX_WBITS, MEMORY_LEVEL,
			 Z_DEFAULT_STRATEGY) != Z_OK)
		return error_no_memory();
	size_t room = deflateBound(&deflater, piece->plain.count) + FLUSH_SIZE;
	TRY(vector_reserve(&piece->deflated, room));
	deflater.next_in = (Bytef *)piece->plain.items;
	deflater.avail_in = (uInt)piece->plain.count;
	deflater.next_out = (Bytef *)piece->deflated.items;
	deflater.avail_out = (uInt)room;
	piece->checksum = (uint32_t)crc32(0, deflater.next_in, deflater.avail_in);
	deflate(&deflater, piece->is_last ? Z_FINISH : Z_SYNC_FLUSH);
	piece->deflated.count = room - deflater.avail_out;
	return NULL;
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
