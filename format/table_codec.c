#include "format/table_codec.h"

#include "common/intern.h"
#include "format/callees.h"
#include "format/column.h"
#include "format/container.h"
#include "format/protobuf.h"

#include <sys/param.h>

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

static void gather(const struct row_slice *slice, struct column column, uint64_t *values)
{
	size_t row_size = schema_of(slice->table)->row_size;
	for (size_t i = 0, count = slice->count; i < count; i++)
		values[i] = column_get(&column, slice->rows + i * row_size);
}

static bool is_stack_location(enum opa_table table, const struct column *column)
{
	return table == OPA_STACKS && column->offset == offsetof(struct opa_stack, location);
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

void table_decoder_deinit(struct table_decoder *decoder)
{
	free(decoder->rows.items);
	free(decoder->values.items);
	free(decoder->parents.items);
}

static struct opa_error *scatter(const struct row_slice *slice, struct column column,
				 const uint64_t *values)
{
	size_t row_size = schema_of(slice->table)->row_size;
	char *rows = slice->rows;
	uint64_t all_bits = 0;
	for (size_t i = 0, count = slice->count; i < count; i++) {
		all_bits |= values[i];
		column_set(&column, rows + i * row_size, values[i]);
	}
	if (column.width == 4 && all_bits > UINT32_MAX)
		return error_new(OPA_ERROR_CORRUPT, "a value does not fit in 32 bits");
	return NULL;
}

static struct opa_error *decode_column(struct table_decoder *decoder, const struct column *column,
				       const ProtobufCMessage *message,
				       const struct row_slice *slice)
{
	struct field field = field_of(message, column->name);
	uint64_t *values =
		column->type == COLUMN_PARENT ? decoder->parents.items : decoder->values.items;
	if (column->type == COLUMN_TEXT)
		TRY(decode_texts(decoder->profile, field, values, slice->count));
	else if (is_stack_location(slice->table, column))
		TRY(callees_decode((const void *)message, decoder->parents.items, values));
	else
		TRY(column_decode(*(Oparchive__Column **)field.value, values, slice->count));

	if (column->type == COLUMN_PARENT)
		TRY(parents_decode(values, slice->count, slice->first));
	if (column->type == COLUMN_REFERENCE)
		decoder->renumber(decoder->context, column->target, values, slice->count);
	return scatter(slice, *column, values);
}

static bool is_constant(enum opa_table table, const struct column *column,
			const ProtobufCMessage *message)
{
	if (column->type == COLUMN_TEXT || column->type == COLUMN_PARENT ||
	    is_stack_location(table, column))
		return false;
	const Oparchive__Column *numbers =
		*(Oparchive__Column **)field_of(message, column->name).value;
	return !numbers || (!numbers->n_planes && !numbers->has_step);
}

/** Decodes either the columns that are the same in every row, or the others. */
static struct opa_error *decode_columns(struct table_decoder *decoder,
					const ProtobufCMessage *message,
					const struct row_slice *slice, bool constant)
{
	const struct table_schema *schema = schema_of(slice->table);
	for (size_t c = 0; c < schema->column_count; c++) {
		const struct column *column = &schema->columns[c];
		bool is_skipped = decoder->skips_times && slice->table == OPA_SAMPLES &&
				  column->offset == offsetof(struct opa_sample, time);
		if (is_skipped || is_constant(slice->table, column, message) != constant)
			continue;
		struct opa_error *error = decode_column(decoder, column, message, slice);
		if (error)
			return error_prefix(error, "%s.%s", schema->name, column->name);
	}
	return NULL;
}

static struct opa_error *check_limits(enum opa_table table, uint32_t first, uint32_t count)
{
	if (count > BLOCK_MAX_ROWS || first > INTERN_MAX_ROWS)
		return error_new(OPA_ERROR_LIMIT, "%s has %u rows from number %u, past the limit",
				 opa_table_name(table), count, first);
	return NULL;
}

struct opa_error *table_decode(struct table_decoder *decoder, enum opa_table table,
			       const ProtobufCMessage *message, struct row_slice *ret)
{
	const struct table_schema *schema = schema_of(table);
	uint32_t first = *(uint32_t *)field_of(message, "first").value;
	uint32_t count = *(uint32_t *)field_of(message, "rows").value;
	TRY(check_limits(table, first, count));
	size_t size = (size_t)count * schema->row_size;
	TRY(vector_reserve(&decoder->rows, size + schema->row_size));
	TRY(vector_reserve(&decoder->values, count));
	TRY(vector_reserve(&decoder->parents, table_is_tree(schema) ? count : 0));

	// Most columns are constant, so they are decoded into one row, which is then copied.
	char *rows = memset(decoder->rows.items, 0, schema->row_size);
	*ret = (struct row_slice){ table, first, count > 0, rows };
	TRY(decode_columns(decoder, message, ret, true));
	for (size_t filled = schema->row_size; filled < size; filled *= 2)
		memcpy(rows + filled, rows, MIN(filled, size - filled));
	ret->count = count;
	return decode_columns(decoder, message, ret, false);
}

struct opa_error *table_decode_times(const Oparchive__Samples *samples, u64_vector *ret)
{
	TRY(check_limits(OPA_SAMPLES, 0, samples->rows));
	TRY(vector_resize(ret, samples->rows));
	return column_decode(samples->time, ret->items, ret->count);
}
