#include "import/pprof/fields.h"

#include <sys/param.h>

#define GZIP_MAGIC "\x1f\x8b"

enum {
	GZIP_WINDOW_BITS = MAX_WBITS + 16,
	INFLATE_STEP = 64 * 1024,
	MAX_FIELD_SIZE = 16 << 20,
	UNPACK_BUDGET = 64 << 20,
	/** A tag and a number or a length. */
	MAX_HEAD_SIZE = 20,
	FIELDS_PROBED = 4,
	LAST_KNOWN_FIELD = 15,
};

struct opa_error *pprof_fields_init(struct pprof_fields *fields, struct opa_bytes file,
				    uint64_t stored_size)
{
	fields->arena.budget = UNPACK_BUDGET;
	fields->bytes = (struct inflation){ "bytes", .allowance = 16 << 20, .ratio = 256 };
	fields->records = (struct inflation){ "records", .allowance = 1 << 19, .ratio = 16 };
	// These are kept, and samples are not.
	fields->tables = (struct inflation){ "bytes of tables", .allowance = 4 << 20, .ratio = 64 };
	fields->file_size = file.size;
	fields->stored_size = stored_size;
	fields->is_gzip = bytes_start_with(file, GZIP_MAGIC);
	*(fields->is_gzip ? &fields->file : &fields->ahead) = cursor_over(file, false);
	if (fields->is_gzip && inflateInit2(&fields->inflater, GZIP_WINDOW_BITS) != Z_OK)
		return error_no_memory();
	return NULL;
}

void pprof_fields_deinit(struct pprof_fields *fields)
{
	inflateEnd(&fields->inflater);
	free(fields->inflated.items);
	arena_deinit(&fields->arena);
}

static struct opa_error *inflate_more(struct pprof_fields *fields)
{
	char_vector *inflated = &fields->inflated;
	z_stream *inflater = &fields->inflater;
	TRY(vector_reserve(inflated, inflated->count + INFLATE_STEP));
	uInt offered = (uInt)MIN(fields->file.left, (size_t)INFLATE_STEP);
	inflater->next_in = (Bytef *)fields->file.next;
	inflater->avail_in = offered;
	inflater->next_out = (Bytef *)inflated->items + inflated->count;
	inflater->avail_out = INFLATE_STEP;
	int result = inflate(inflater, Z_NO_FLUSH);
	cursor_skip(&fields->file, offered - inflater->avail_in);
	inflated->count += INFLATE_STEP - inflater->avail_out;

	if (result == Z_MEM_ERROR)
		return error_no_memory();
	if (result == Z_BUF_ERROR)
		fields->fault = "it is cut short";
	else if (result != Z_OK && result != Z_STREAM_END)
		fields->fault = fields->between_members
					? "other bytes follow the compressed data"
					: "the compressed data is corrupt, so values may be wrong";
	fields->between_members = result == Z_STREAM_END;
	if (fields->between_members)
		inflateReset(inflater);
	fields->is_gzip = result == Z_OK || (result == Z_STREAM_END && fields->file.left);
	return NULL;
}

/** Brings @p wanted bytes ahead, unless the file ends first. */
static struct opa_error *look_ahead(struct pprof_fields *fields, size_t wanted)
{
	char_vector *inflated = &fields->inflated;
	if (!fields->is_gzip || fields->ahead.left >= wanted)
		return NULL;
	inflated->count = fields->ahead.left;
	if (inflated->count)
		memmove(inflated->items, fields->ahead.next, inflated->count);
	while (fields->is_gzip && inflated->count < wanted)
		TRY(inflate_more(fields));
	fields->ahead = cursor_over(bytes_at(inflated->items, inflated->count), false);
	return NULL;
}

static uint64_t read_varint(struct cursor *cursor)
{
	uint64_t value = 0;
	for (unsigned shift = 0; shift < 64; shift += 7) {
		uint8_t byte = cursor_u8(cursor);
		value |= (uint64_t)(byte & 0x7f) << shift;
		if (!(byte & 0x80))
			break;
	}
	return value;
}

/** Gives the size of the field at @p head, or 0 if there is none. */
static uint64_t measure_field(struct cursor head, uint64_t *number)
{
	size_t before = head.left;
	uint64_t tag = read_varint(&head), payload = 0;
	*number = tag >> 3;
	switch (tag & 7) {
	case PROTOBUF_C_WIRE_TYPE_VARINT:
		read_varint(&head);
		break;
	case PROTOBUF_C_WIRE_TYPE_LENGTH_PREFIXED:
		payload = read_varint(&head);
		break;
	case PROTOBUF_C_WIRE_TYPE_32BIT:
		payload = sizeof(uint32_t);
		break;
	case PROTOBUF_C_WIRE_TYPE_64BIT:
		payload = sizeof(uint64_t);
		break;
	default:
		return 0;
	}
	return *number ? before - head.left + MIN(payload, UINT32_MAX) + head.overrun : 0;
}

static struct opa_error *count_field(struct pprof_fields *fields, const struct pprof_field *field)
{
	uint64_t stored = MIN(fields->file_size - fields->file.left, fields->stored_size);
	size_t size = field->bytes.size;
	fields->offset += size;
	TRY(inflation_add(&fields->bytes, size, stored));
	TRY(inflation_add(&fields->records, 1, stored));
	return inflation_add(&fields->tables, field->number == PPROF_SAMPLE_FIELD ? 0 : size,
			     stored);
}

struct opa_error *pprof_fields_next(struct pprof_fields *fields, struct pprof_field *ret)
{
	*ret = (struct pprof_field){ 0 };
	TRY(look_ahead(fields, MAX_HEAD_SIZE));
	if (!fields->ahead.left)
		return NULL;
	uint64_t size = measure_field(fields->ahead, &ret->number);
	TRY(look_ahead(fields, (size_t)MIN(size, MAX_FIELD_SIZE + 1)));
	// A length that the rest of the file does not bear out is only damage.
	if (size > MAX_FIELD_SIZE &&
	    fields->ahead.left >= (fields->is_gzip ? MAX_FIELD_SIZE : size))
		return error_new(OPA_ERROR_LIMIT, "it has a record past the limit of %d MiB",
				 MAX_FIELD_SIZE >> 20);
	ret->bytes = cursor_bytes(&fields->ahead, size);
	if (!ret->bytes.size && !fields->fault)
		fields->fault = size ? "it is cut short" : "the rest is no pprof record";

	AUTO_ERROR struct opa_error *excess = count_field(fields, ret);
	return excess ? error_new(OPA_ERROR_LIMIT, "%s; if it is a real profile, unpack it%s",
				  excess->message,
				  fields->stored_size < fields->file_size ? "" : " with 'gzip -d'")
		      : NULL;
}

struct opa_error *pprof_fields_unpack(struct pprof_fields *fields, const struct pprof_field *field,
				      const Pprof__Profile **ret)
{
	*ret = NULL;
	arena_deinit(&fields->arena);
	AUTO_ERROR struct opa_error *error =
		protobuf_unpack(&pprof__profile__descriptor, &fields->arena, field->bytes, ret);
	if (!error || !error_is_damage(error))
		return TAKE(error);
	fields->fault = fields->fault ?: "a record is corrupt";
	return NULL;
}

static struct opa_error *probe(struct opa_bytes start, bool *ret)
{
	AUTO(pprof_fields_deinit) struct pprof_fields fields = { 0 };
	TRY(pprof_fields_init(&fields, start, start.size));
	bool is_binary = false;
	for (int i = 0; i < FIELDS_PROBED; i++) {
		struct pprof_field field;
		const Pprof__Profile *piece;
		// What is past a limit is refused once the file is read.
		AUTO_ERROR struct opa_error *error = pprof_fields_next(&fields, &field);
		if (error || !field.bytes.size)
			break;
		TRY(pprof_fields_unpack(&fields, &field, &piece));
		if (!piece || field.number > LAST_KNOWN_FIELD)
			return NULL;
		// Any bytes pass for a string, or for a field that is not read.
		if (piece->base.n_unknown_fields || (piece->n_strings && piece->strings->len))
			continue;
		// Text can pass for a field or two by chance, but holds no such bytes.
		for (size_t at = 0; at < field.bytes.size; at++)
			is_binary |= (uint8_t)field.bytes.data[at] < '\t';
	}
	*ret = is_binary && (fields.offset > MAX_HEAD_SIZE / 2 || !fields.ahead.left);
	return NULL;
}

bool pprof_starts_here(struct opa_bytes start)
{
	bool found = false;
	opa_error_destroy(probe(start, &found));
	return found;
}
