#include "format/table_codec.h"

#include "common/intern.h"
#include "format/column.h"
#include "format/container.h"
#include "format/protobuf.h"

/** One field of a generated message, found by name. */
struct field {
	void *value;
	void *quantifier; ///< Its has_ flag, or the count of a repeated field.
	const ProtobufCMessageDescriptor *type;
};

static struct field field_of(const ProtobufCMessage *message, const char *name)
{
	const ProtobufCFieldDescriptor *field =
		protobuf_c_message_descriptor_get_field_by_name(message->descriptor, name);
	return (struct field){ (char *)message + field->offset,
			       (char *)message + field->quantifier_offset, field->descriptor };
}

static void set_number(ProtobufCMessage *message, const char *name, uint32_t value)
{
	struct field field = field_of(message, name);
	*(uint32_t *)field.value = value;
	*(protobuf_c_boolean *)field.quantifier = value != 0;
}

static struct opa_error *encode_texts(struct arena *arena, const struct opa_profile *profile,
				      const uint64_t *values, size_t count, struct field field)
{
	// Empty texts at the end are left out, so an unused column costs nothing.
	while (count && !values[count - 1])
		count--;
	ProtobufCBinaryData *texts = arena_allocate(arena, count * sizeof(*texts));
	if (!texts)
		return error_no_memory();
	for (size_t i = 0; i < count; i++)
		texts[i] = protobuf_from_bytes(opa_text_get(profile, (opa_text)values[i]));
	*(ProtobufCBinaryData **)field.value = texts;
	*(size_t *)field.quantifier = count;
	return NULL;
}

struct opa_error *table_encode(struct arena *arena, const struct opa_profile *profile,
			       const struct row_slice *slice, Oparchive__Block *block)
{
	const struct table_schema *schema = schema_of(slice->table);
	struct field slot = field_of(&block->base, schema->name);
	ProtobufCMessage *message = arena_allocate(arena, slot.type->sizeof_message);
	uint64_t *values = arena_allocate(arena, slice->count * sizeof(*values));
	if (!message || !values)
		return error_no_memory();
	protobuf_c_message_init(slot.type, message);
	set_number(message, "first", slice->first);
	set_number(message, "rows", slice->count);

	for (size_t c = 0; c < schema->column_count; c++) {
		const struct column *column = &schema->columns[c];
		for (size_t i = 0; i < slice->count; i++)
			values[i] = column_get(column, slice->rows + i * schema->row_size);
		struct field field = field_of(message, column->name);
		if (column->type == COLUMN_PARENT)
			TRY(parents_encode(values, slice->count, slice->first));
		if (column->type == COLUMN_TEXT)
			TRY(encode_texts(arena, profile, values, slice->count, field));
		else
			TRY(column_encode(arena, values, slice->count, field.value));
	}
	*(ProtobufCMessage **)slot.value = message;
	return NULL;
}

const ProtobufCMessage *table_message(const Oparchive__Block *block, enum opa_table table)
{
	return *(ProtobufCMessage **)field_of(&block->base, opa_table_name(table)).value;
}

static struct opa_error *decode_texts(struct opa_profile *profile, struct field field,
				      uint64_t *values, size_t count)
{
	const ProtobufCBinaryData *texts = *(ProtobufCBinaryData **)field.value;
	size_t stated = *(size_t *)field.quantifier;
	if (stated > count)
		return error_new(OPA_ERROR_CORRUPT, "it has more texts than rows");
	for (size_t i = 0; i < count; i++) {
		opa_text text = 0;
		if (i < stated)
			TRY(opa_text_add(profile, protobuf_to_bytes(texts[i]), &text));
		values[i] = text;
	}
	return NULL;
}

static struct opa_error *decode_column(struct arena *arena, struct opa_profile *profile,
				       const struct column *column, struct field field,
				       uint64_t *values, const struct row_slice *slice)
{
	// The rows start as zeros, and most columns of most tables are absent.
	if (column->type != COLUMN_TEXT && column->type != COLUMN_PARENT && !*(void **)field.value)
		return NULL;
	if (column->type == COLUMN_TEXT)
		TRY(decode_texts(profile, field, values, slice->count));
	else
		TRY(column_decode(arena, *(Oparchive__Column **)field.value, values, slice->count));
	if (column->type == COLUMN_PARENT)
		TRY(parents_decode(values, slice->count, slice->first));

	size_t row_size = schema_of(slice->table)->row_size;
	uint64_t all_bits = 0;
	for (size_t i = 0; i < slice->count; i++) {
		all_bits |= values[i];
		column_set(column, slice->rows + i * row_size, values[i]);
	}
	if (column->width == 4 && all_bits > UINT32_MAX)
		return error_new(OPA_ERROR_CORRUPT, "a value does not fit in 32 bits");
	return NULL;
}

struct opa_error *table_decode(struct arena *arena, struct opa_profile *profile,
			       enum opa_table table, const ProtobufCMessage *message,
			       struct row_slice *ret)
{
	const struct table_schema *schema = schema_of(table);
	struct row_slice slice = {
		.table = table,
		.first = *(uint32_t *)field_of(message, "first").value,
		.count = *(uint32_t *)field_of(message, "rows").value,
	};
	if (slice.count > BLOCK_MAX_ROWS || slice.first > INTERN_MAX_ROWS)
		return error_new(OPA_ERROR_LIMIT, "%s has %u rows from number %u, past the limit",
				 schema->name, slice.count, slice.first);

	slice.rows = arena_allocate(arena, (size_t)slice.count * schema->row_size);
	uint64_t *values = arena_allocate(arena, slice.count * sizeof(*values));
	if (!slice.rows || !values)
		return error_no_memory();
	memset(slice.rows, 0, (size_t)slice.count * schema->row_size);

	for (size_t c = 0; c < schema->column_count; c++) {
		const struct column *column = &schema->columns[c];
		struct opa_error *error = decode_column(
			arena, profile, column, field_of(message, column->name), values, &slice);
		if (error)
			return error_prefix(error, "%s.%s", schema->name, column->name);
	}
	*ret = slice;
	return NULL;
}
