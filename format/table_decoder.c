#include "format/table_decoder.h"

#include "common/intern.h"
#include "format/callees.h"
#include "format/column_reader.h"
#include "format/protobuf.h"

#include <sys/param.h>

struct decoded_table table_find(const Oparchive__Block *block, enum opa_table table)
{
	struct decoded_table found = {
		.message =
			*(ProtobufCMessage **)field_of(&block->base, opa_table_name(table)).value,
		.slice.table = table,
	};
	if (found.message) {
		found.slice.first = *(uint32_t *)field_of(found.message, "first").value;
		found.slice.count = *(uint32_t *)field_of(found.message, "rows").value;
	}
	if (!found.slice.count)
		found.message = NULL;
	return found;
}

static const Oparchive__Column *numbers_of(const struct decoded_table *table,
					   const struct column *column)
{
	return *(Oparchive__Column **)field_of(table->message, column->name).value;
}

/** Sets a column in the first @p count rows. */
static struct opa_error *decode_numbers(struct decoded_table *table, struct column column,
					size_t count)
{
	struct column_reader numbers;
	TRY(column_reader_open(numbers_of(table, &column), count, &numbers));
	size_t row_size = schema_of(table->slice.table)->row_size;
	char *rows = table->slice.rows;
	uint64_t greatest = 0;
	for (size_t i = 0; i < count; i++) {
		uint64_t value = column_next(&numbers);
		greatest = MAX(greatest, value);
		column_set(&column, rows + i * row_size, value);
	}
	if (column.width == 4 && greatest > UINT32_MAX)
		return error_new(OPA_ERROR_CORRUPT, "a value does not fit in 32 bits");
	if (column.type == COLUMN_REFERENCE && greatest > table->greatest[column.target])
		table->greatest[column.target] = (uint32_t)greatest;
	return NULL;
}

/** The reverse of parents_encode(). */
static struct opa_error *decode_parents(const struct decoded_table *table, struct column column)
{
	struct row_slice slice = table->slice;
	struct column_reader codes;
	TRY(column_reader_open(numbers_of(table, &column), slice.count, &codes));
	AUTO_FREE u32_vector path = { 0 };
	TRY(vector_reserve(&path, (size_t)slice.count + 1));
	size_t row_size = schema_of(slice.table)->row_size;
	uint64_t last_stated = 0;
	for (uint32_t i = 0; i < slice.count; i++) {
		uint64_t code = column_next(&codes), amount = code / 2;
		if (code % 2) {
			last_stated += unzigzag(amount);
			path.items[0] = (uint32_t)last_stated;
			path.count = 1;
		} else {
			path.count -= (size_t)MIN(amount, (uint64_t)path.count);
		}
		if (!path.count || last_stated >= slice.first + i)
			return error_new(OPA_ERROR_CORRUPT, "a parent does not precede its child");
		column_set(&column, slice.rows + i * row_size, path.items[path.count - 1]);
		path.items[path.count++] = slice.first + i;
	}
	return NULL;
}

static struct opa_error *decode_column(struct decoded_table *table, const struct column *column,
				       size_t count)
{
	if (is_stack_location(table->slice.table, column))
		return callees_decode((const void *)table->message, (void *)table->slice.rows,
				      &table->greatest[OPA_LOCATIONS]);
	return column->type == COLUMN_PARENT ? decode_parents(table, *column)
					     : decode_numbers(table, *column, count);
}

static bool is_constant(const struct decoded_table *table, const struct column *column)
{
	if (column->type == COLUMN_PARENT || is_stack_location(table->slice.table, column))
		return false;
	const Oparchive__Column *numbers = numbers_of(table, column);
	return !numbers || (!numbers->n_planes && !numbers->has_step);
}

/** Decodes either the constant columns, into the first row, or the others. */
static struct opa_error *decode_columns(struct decoded_table *table, bool skips_times,
					bool constant)
{
	const struct table_schema *schema = schema_of(table->slice.table);
	for (size_t c = 0; c < schema->column_count; c++) {
		const struct column *column = &schema->columns[c];
		bool is_time = table->slice.table == OPA_SAMPLES &&
			       column->offset == offsetof(struct opa_sample, time);
		if (column->type == COLUMN_TEXT || (is_time && skips_times) ||
		    is_constant(table, column) != constant)
			continue;
		struct opa_error *error =
			decode_column(table, column, constant ? 1 : table->slice.count);
		if (error)
			return error_prefix(error, "%s.%s", schema->name, column->name);
	}
	return NULL;
}

static struct opa_error *check_texts(const struct decoded_table *table)
{
	const struct table_schema *schema = schema_of(table->slice.table);
	for (size_t c = 0; c < schema->column_count; c++) {
		const struct column *column = &schema->columns[c];
		if (column->type == COLUMN_TEXT &&
		    *(size_t *)field_of(table->message, column->name).quantifier >
			    table->slice.count)
			return error_new(OPA_ERROR_CORRUPT, "%s.%s has more texts than rows",
					 schema->name, column->name);
	}
	return NULL;
}

struct opa_error *table_decode(struct decoded_table *table, bool skips_times)
{
	const struct row_slice *slice = &table->slice;
	const struct table_schema *schema = schema_of(slice->table);
	if (slice->first > INTERN_MAX_ROWS - slice->count + 1)
		return error_new(OPA_ERROR_LIMIT, "%s has rows numbered past the limit of %u",
				 schema->name, INTERN_MAX_ROWS);
	TRY(check_texts(table));

	memset(slice->rows, 0, schema->row_size);
	TRY(decode_columns(table, skips_times, true));
	size_t size = (size_t)slice->count * schema->row_size;
	for (size_t filled = schema->row_size; filled < size; filled *= 2)
		memcpy(slice->rows + filled, slice->rows, MIN(filled, size - filled));
	return decode_columns(table, skips_times, false);
}

struct opa_error *table_add_texts(const struct decoded_table *table, struct opa_profile *profile)
{
	const struct table_schema *schema = schema_of(table->slice.table);
	for (size_t c = 0; c < schema->column_count; c++) {
		const struct column *column = &schema->columns[c];
		if (column->type != COLUMN_TEXT)
			continue;
		struct field field = field_of(table->message, column->name);
		const ProtobufCBinaryData *texts = *(ProtobufCBinaryData **)field.value;
		size_t count = *(size_t *)field.quantifier;
		for (size_t i = 0; i < count; i++) {
			opa_text text;
			TRY(opa_text_add(profile, protobuf_to_bytes(texts[i]), &text));
			column_set(column, table->slice.rows + i * schema->row_size, text);
		}
	}
	return NULL;
}
