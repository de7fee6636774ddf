#include "convert/export/pprof_stream.h"

#include "common/text.h"
#include "format/protobuf.h"

enum {
	/** Stacks repeat at length, so the default level takes twice the time for little. */
	GZIP_LEVEL = 4,
	GZIP_WINDOW_BITS = MAX_WBITS + 16,
	GZIP_MEMORY_LEVEL = 8,
	BATCH_SIZE = 64 * 1024,
};

struct opa_error *pprof_stream_init(struct pprof_stream *stream, FILE *out)
{
	stream->out = out;
	return deflateInit2(&stream->deflater, GZIP_LEVEL, Z_DEFLATED, GZIP_WINDOW_BITS,
			    GZIP_MEMORY_LEVEL, Z_DEFAULT_STRATEGY) == Z_OK
		       ? NULL
		       : error_no_memory();
}

void pprof_stream_deinit(struct pprof_stream *stream)
{
	deflateEnd(&stream->deflater);
	free(stream->packed.items);
	string_pool_deinit(&stream->strings);
}

struct opa_error *pprof_string(struct pprof_stream *stream, const char *string, int64_t *ret)
{
	uint32_t index;
	TRY(string_pool_add(&stream->strings, bytes_of(string), &index));
	*ret = index;
	return NULL;
}

struct opa_error *pprof_text(struct pprof_stream *stream, const struct opa_profile *profile,
			     opa_text text, int64_t *ret)
{
	AUTO(arena_deinit) struct arena scratch = { 0 };
	const char *escaped = "";
	if (text)
		TRY(text_escape(&scratch, opa_text_get(profile, text), "", &escaped));
	return pprof_string(stream, escaped, ret);
}

static void deflate_batch(struct pprof_stream *stream, int mode)
{
	z_stream *deflater = &stream->deflater;
	deflater->next_in = (Bytef *)stream->packed.items;
	deflater->avail_in = (uInt)stream->packed.count;
	do {
		Bytef deflated[BATCH_SIZE];
		deflater->next_out = deflated;
		deflater->avail_out = sizeof(deflated);
		deflate(deflater, mode);
		fwrite(deflated, 1, sizeof(deflated) - deflater->avail_out, stream->out);
	} while (!deflater->avail_out);
	deflater->next_out = NULL;
	stream->packed.count = 0;
}

struct opa_error *pprof_put(struct pprof_stream *stream, const Pprof__Profile *piece)
{
	char_vector *packed = &stream->packed;
	TRY(vector_reserve(packed, packed->count + pprof__profile__get_packed_size(piece) + 1));
	packed->count += pprof__profile__pack(piece, (uint8_t *)packed->items + packed->count);
	if (packed->count >= BATCH_SIZE)
		deflate_batch(stream, Z_NO_FLUSH);
	return NULL;
}

struct opa_error *pprof_stream_finish(struct pprof_stream *stream)
{
	for (uint32_t i = 0; i <= stream->strings.entries.count; i++)
		TRY(pprof_put_one(stream, strings,
				  protobuf_from_bytes(string_pool_get(&stream->strings, i))));
	deflate_batch(stream, Z_FINISH);
	return NULL;
}
