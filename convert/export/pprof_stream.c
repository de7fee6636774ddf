#include "convert/export/pprof_stream.h"

#include "common/text.h"
#include "format/protobuf.h"

/** Field numbers with the wire type of a length and its bytes. */
enum {
	TAG_SAMPLES = 2 << 3 | 2,
	TAG_LOCATION_IDS = 1 << 3 | 2,
	TAG_VALUES = 2 << 3 | 2,
};

void pprof_stream_deinit(struct pprof_stream *stream)
{
	gzip_writer_deinit(&stream->gzip);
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

struct opa_error *pprof_put(struct pprof_stream *stream, const Pprof__Profile *piece)
{
	char_vector *packed = &stream->gzip.waiting;
	TRY(vector_reserve(packed, packed->count + pprof__profile__get_packed_size(piece) + 1));
	packed->count += pprof__profile__pack(piece, (uint8_t *)packed->items + packed->count);
	return gzip_writer_advance(&stream->gzip);
}

static char *put_field_start(char *at, char tag, size_t size)
{
	*at = tag;
	return put_varint(at + 1, size);
}

static size_t field_size(size_t content_size)
{
	char start[1 + MAX_VARINT_SIZE];
	return (size_t)(put_field_start(start, 0, content_size) - start) + content_size;
}

struct opa_error *pprof_put_sample(struct pprof_stream *stream, const struct pprof_sample *sample)
{
	char_vector *packed = &stream->gzip.waiting;
	size_t size = field_size(sample->location_ids.size) + field_size(sample->values.size) +
		      sample->labels.size;
	TRY(vector_reserve(packed, packed->count + field_size(size)));
	char *at = put_field_start(packed->items + packed->count, TAG_SAMPLES, size);
	at = put_field_start(at, TAG_LOCATION_IDS, sample->location_ids.size);
	at = mempcpy(at, sample->location_ids.data, sample->location_ids.size);
	at = put_field_start(at, TAG_VALUES, sample->values.size);
	at = mempcpy(at, sample->values.data, sample->values.size);
	at = mempcpy(at, sample->labels.data, sample->labels.size);
	packed->count = (size_t)(at - packed->items);
	return gzip_writer_advance(&stream->gzip);
}

struct opa_error *pprof_stream_finish(struct pprof_stream *stream)
{
	for (uint32_t i = 0; i <= stream->strings.entries.count; i++)
		TRY(pprof_put_one(stream, strings,
				  protobuf_from_bytes(string_pool_get(&stream->strings, i))));
	return gzip_writer_finish(&stream->gzip);
}
