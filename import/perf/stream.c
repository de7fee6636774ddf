#include "import/perf/stream.h"

#include <ctype.h>
#include <inttypes.h>
#include <sys/param.h>
#include <zstd_errors.h>

enum {
	UNPACK_SIZE = 256 * 1024,
	BLOCK_HEADER_SIZE = 3,
	/** No type comes near this, and text is always above it. */
	MAX_TYPE = UINT16_MAX,
	/** After damage, so many sound headers in a row mark the place to go on from. */
	SOUND_RUN = 4,
	MAX_MESSAGE_SIZE = 64 * 1024,
	/** Of perf's record of tracing data. That of old simpleperf is longer, and holds the data.
	 */
	MAX_TRACING_HEADER_SIZE = 16,
};

void record_stream_deinit(struct record_stream *stream)
{
	ZSTD_freeDStream(stream->zstd);
	free(stream->unpacked.items);
}

static struct opa_error *peek(struct record_stream *stream, size_t wanted, struct opa_bytes *ret)
{
	TRY(input_peek(stream->input, (size_t)MIN(wanted, stream->left), ret));
	ret->size = (size_t)MIN(ret->size, stream->left);
	return NULL;
}

static void consume(struct record_stream *stream, size_t size)
{
	input_consume(stream->input, size);
	stream->left -= size;
}

static void count_skipped(struct record_stream *stream, uint64_t size)
{
	if (!stream->skipped)
		stream->first_skipped = stream->input->offset;
	stream->skipped += size;
}

/** Bytes that are too few give a header of size 0. */
static struct record_header header_of(const struct record_stream *stream, struct opa_bytes bytes)
{
	struct cursor cursor = perf_data_cursor(stream->recording, bytes);
	return record_read_header(&cursor);
}

static bool is_possible(struct record_header header)
{
	return header.type && header.type <= MAX_TYPE && header.size >= RECORD_HEADER_SIZE;
}

static bool starts_sound_run(const struct record_stream *stream, struct opa_bytes bytes)
{
	struct cursor cursor = perf_data_cursor(stream->recording, bytes);
	for (int i = 0; i < SOUND_RUN && cursor.left; i++) {
		struct record_header header = record_read_header(&cursor);
		cursor_skip(&cursor, (uint64_t)header.size - RECORD_HEADER_SIZE);
		if (cursor.overrun || !record_type_is_known(header.type) ||
		    (header.type < TYPE_ATTR && header.size % sizeof(uint64_t)))
			return false;
	}
	return true;
}

static bool is_message(struct opa_bytes bytes)
{
	for (size_t i = 0; i < bytes.size; i++)
		if (iscntrl((unsigned char)bytes.data[i]) && !isspace((unsigned char)bytes.data[i]))
			return false;
	return bytes.size < MAX_MESSAGE_SIZE && bytes_end_with(bytes, "\n") &&
	       memmem(bytes.data, bytes.size, "[ perf record:", strlen("[ perf record:"));
}

static struct opa_error *step_over_damage(struct record_stream *stream)
{
	struct opa_bytes ahead;
	TRY(peek(stream, MAX_MESSAGE_SIZE, &ahead));
	if (is_message(ahead)) {
		stream->message_size = ahead.size;
		consume(stream, ahead.size);
		return NULL;
	}
	do {
		count_skipped(stream, 1);
		consume(stream, 1);
		TRY(peek(stream, (size_t)SOUND_RUN * UINT16_MAX + 1, &ahead));
	} while (!starts_sound_run(stream, ahead));
	return NULL;
}

static struct opa_error *skip_payload(struct record_stream *stream)
{
	while (stream->payload) {
		struct opa_bytes ahead;
		TRY(peek(stream, 1, &ahead));
		if (!ahead.size) {
			count_skipped(stream, RECORD_HEADER_SIZE);
			stream->payload = 0;
		}
		size_t size = (size_t)MIN(ahead.size, stream->payload);
		consume(stream, size);
		stream->payload -= size;
	}
	return NULL;
}

/** Gives 0 if the next bytes, which begin with @p header, cannot be a record. */
static struct opa_error *measure_stored(struct record_stream *stream, struct record_header header,
					size_t *ret)
{
	uint64_t size = is_possible(header) ? header.size : 0;
	if (simpleperf_owns_record(header.type)) {
		size = (uint64_t)header.misc << 16 | header.size;
	} else if (size && header.type == TYPE_TRACING_DATA && size <= MAX_TRACING_HEADER_SIZE) {
		struct opa_bytes start;
		TRY(peek(stream, header.size, &start));
		struct cursor record = perf_data_cursor(stream->recording, start);
		cursor_skip(&record, RECORD_HEADER_SIZE);
		size += cursor_u32(&record);
	}
	*ret = size >= RECORD_HEADER_SIZE && size <= MAX_TABLE_SIZE ? (size_t)size : 0;
	return NULL;
}

static struct opa_error *next_stored(struct record_stream *stream, struct opa_bytes *ret)
{
	TRY(skip_payload(stream));
	for (;;) {
		TRY(peek(stream, RECORD_HEADER_SIZE, ret));
		if (!ret->size)
			return NULL;
		size_t size;
		TRY(measure_stored(stream, header_of(stream, *ret), &size));
		TRY(peek(stream, size ?: 1, ret));
		if (size && ret->size >= size) {
			ret->size = size;
			consume(stream, size);
			return NULL;
		}
		TRY(step_over_damage(stream));
	}
}

/** Nothing that follows can be unpacked, since it refers back to what is lost. */
static void give_up_unpacking(struct record_stream *stream)
{
	count_skipped(stream, stream->packed.size ?: RECORD_HEADER_SIZE);
	stream->cannot_unpack = true;
	stream->may_unpack_more = false;
	stream->taken = stream->unpacked.count;
}

/** Unpacks a little at a time, after the start of a record that the last piece ended in. */
static struct opa_error *unpack_more(struct record_stream *stream)
{
	char_vector *unpacked = &stream->unpacked;
	unpacked->count -= stream->taken;
	TRY(vector_reserve(unpacked, stream->taken + unpacked->count));
	memmove(unpacked->items, unpacked->items + stream->taken, unpacked->count);
	stream->taken = 0;
	TRY(vector_reserve(unpacked, unpacked->count + UNPACK_SIZE));
	ZSTD_outBuffer out = { unpacked->items + unpacked->count, UNPACK_SIZE, 0 };
	size_t before = stream->packed.pos;
	size_t wanted = ZSTD_decompressStream(stream->zstd, &out, &stream->packed);
	stream->packed_size += stream->packed.pos - before;
	if (ZSTD_getErrorCode(wanted) == ZSTD_error_memory_allocation)
		return error_no_memory();
	if (ZSTD_getErrorCode(wanted) == ZSTD_error_frameParameter_windowTooLarge)
		return error_new(OPA_ERROR_LIMIT,
				 "%s is compressed with a window past the limit of 128 MiB",
				 stream->input->name);
	if (ZSTD_isError(wanted)) {
		give_up_unpacking(stream);
		return NULL;
	}
	unpacked->count += out.pos;
	// perf never ends its frame, but does end each block.
	stream->in_block = wanted > BLOCK_HEADER_SIZE;
	stream->may_unpack_more = stream->packed.pos < stream->packed.size || out.pos == out.size;
	return NULL;
}

static struct opa_error *take_unpacked(struct record_stream *stream, size_t size)
{
	stream->taken += size;
	// Real copies of a stack that does not change shrink as far as zstd can shrink anything.
	size_t counted = stream->recording->copies_stacks ? 0 : size;
	AUTO_ERROR struct opa_error *excess =
		inflation_add(&stream->bytes, counted, stream->packed_size)
			?: inflation_add(&stream->records, 1, stream->packed_size);
	if (!excess)
		return NULL;
	return error_new(
		OPA_ERROR_LIMIT,
		"%s: %s; if it is a real recording, unpack it with 'perf inject -i IN -o OUT'",
		stream->input->name, excess->message);
}

/** Gives no bytes if the compressed records so far hold no more whole ones. */
static struct opa_error *next_unpacked(struct record_stream *stream, struct opa_bytes *ret)
{
	for (;;) {
		size_t size = stream->unpacked.count - stream->taken;
		*ret = bytes_at(size ? stream->unpacked.items + stream->taken : NULL, size);
		struct record_header header = header_of(stream, *ret);
		if (size >= RECORD_HEADER_SIZE && !is_possible(header)) {
			give_up_unpacking(stream);
		} else if (size >= RECORD_HEADER_SIZE && size >= header.size) {
			ret->size = header.size;
			return take_unpacked(stream, header.size);
		}
		ret->size = 0;
		if (!stream->may_unpack_more)
			return NULL;
		TRY(unpack_more(stream));
	}
}

static struct opa_error *create_unpacker(struct record_stream *stream)
{
	stream->bytes = (struct inflation){ "bytes", .allowance = 32 << 20, .ratio = 4096 };
	stream->records = (struct inflation){ "records", .allowance = 1 << 19, .ratio = 16 };
	stream->zstd = ZSTD_createDStream();
	return stream->zstd ? NULL : error_no_memory();
}

static struct opa_error *start_unpacking(struct record_stream *stream, uint32_t type,
					 struct cursor body)
{
	if (!stream->zstd)
		TRY(create_unpacker(stream));
	struct opa_bytes packed = bytes_at(body.next, body.left);
	stream->packed = (ZSTD_inBuffer){ packed.data, packed.size, 0 };
	if (type == TYPE_COMPRESSED_WITH_LENGTH)
		packed = cursor_bytes(&body, cursor_u64(&body));
	if (stream->cannot_unpack || body.overrun) {
		give_up_unpacking(stream);
		return NULL;
	}
	stream->packed = (ZSTD_inBuffer){ packed.data, packed.size, 0 };
	stream->may_unpack_more = packed.size;
	return NULL;
}

struct opa_error *record_stream_next(struct record_stream *stream, struct opa_bytes *ret)
{
	for (;;) {
		if (stream->zstd) {
			TRY(next_unpacked(stream, ret));
			if (ret->size)
				return NULL;
		}
		TRY(next_stored(stream, ret));
		if (!ret->size && !stream->cannot_unpack &&
		    (stream->in_block || stream->taken < stream->unpacked.count))
			give_up_unpacking(stream);
		struct cursor body = perf_data_cursor(stream->recording, *ret);
		uint32_t type = record_read_header(&body).type;
		if (type == TYPE_HARDWARE_TRACE)
			stream->payload = cursor_u64(&body);
		if (type != TYPE_COMPRESSED && type != TYPE_COMPRESSED_WITH_LENGTH)
			return NULL;
		TRY(start_unpacking(stream, type, body));
	}
}

struct opa_error *record_stream_report(const struct record_stream *stream, uint64_t base,
				       struct notices *notices)
{
	const char *name = stream->input->name;
	if (stream->message_size)
		TRY(notices_warn(notices,
				 "%s ends with %" PRIu64 " bytes of perf's own messages, which were"
				 " ignored; keep its standard error out of the stream",
				 name, stream->message_size));
	if (!stream->skipped)
		return NULL;
	return notices_damage(
		notices,
		"%s is damaged or cut short: from offset %" PRIu64 " on, at least %" PRIu64
		" bytes %s and were skipped; all whole records were read",
		name, base + stream->first_skipped, stream->skipped,
		stream->cannot_unpack ? "could not be unpacked" : "are in no whole record");
}
