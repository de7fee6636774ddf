#include "format/table_encoder.h"

#include "format/callees.h"
#include "format/column.h"
#include "format/protobuf.h"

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

static void gather(const struct row_slice *slice, struct column column, uint64_t *values)
{
	size_t row_size = schema_of(slice->table)->row_size;
	for (size_t i = 0, count = slice->count; i < count; i++)
		values[i] = column_get(&column, slice->rows + i * row_size);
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
		if (is_stack_location(slice->table, column)) {
			TRY(callees_encode(arena, (const void *)slice->rows, (void *)message));
			continue;
		}
		gather(slice, *column, values);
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
