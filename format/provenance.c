#include "format/provenance.h"

#include "common/cursor.h"
#include "common/vector.h"
#include "format/schema.h"

#include <inttypes.h>
#include <stdio.h>

enum {
	/** Past these, a filter is written as one about which nothing is known. */
	MAX_NESTING = 32,
	MAX_FILTER_SIZE = 4096,
};

static size_t count_key_columns(const struct table_schema *schema)
{
	size_t count = 0;
	while (count < schema->column_count && column_is_key(schema, &schema->columns[count]))
		count++;
	return count;
}

static bool is_small(const struct opa_profile *profile, opa_index filter)
{
	size_t size = 0, depth = 0;
	for (; filter; filter = opa_filters(profile)[filter].parent, depth++)
		size += opa_text_get(profile, opa_filters(profile)[filter].whole).size +
			opa_text_get(profile, opa_filters(profile)[filter].partial).size;
	return size <= MAX_FILTER_SIZE && depth < MAX_NESTING;
}

// Both recursions follow references, no deeper than MAX_NESTING.
// NOLINTBEGIN(misc-no-recursion)
static void print_columns(FILE *out, const struct opa_profile *profile, enum opa_table table,
			  const void *row, size_t count)
{
	for (size_t c = 0; c < count; c++) {
		const struct column *column = &schema_of(table)->columns[c];
		uint64_t value = column_get(column, row);
		if (column->type == COLUMN_NUMBER) {
			fprintf(out, " %" PRIu64, value);
		} else if (column->type == COLUMN_TEXT) {
			struct opa_bytes text = opa_text_get(profile, (opa_text)value);
			fputs(" x", out);
			for (size_t i = 0; i < text.size; i++)
				fprintf(out, "%02x", (unsigned char)text.data[i]);
		} else if (!value || column->target == OPA_EVENTS) {
			// An export describes its events in its own way.
			fputs(" 0", out);
		} else {
			bool is_left_out = column->target == OPA_FILTERS &&
					   !is_small(profile, (opa_index)value);
			fputs(" 1", out);
			print_columns(out, profile, column->target,
				      profile_row(profile, column->target,
						  is_left_out ? 0 : (opa_index)value),
				      count_key_columns(schema_of(column->target)));
		}
	}
}

static struct opa_error *parse_text(struct opa_profile *profile, struct opa_bytes word,
				    opa_text *ret)
{
	AUTO_FREE char_vector text = { 0 };
	if (!bytes_start_with(word, "x") || word.size % 2 == 0)
		return error_new(OPA_ERROR_CORRUPT, "it is not a text");
	for (size_t at = 1; at < word.size; at += 2) {
		uint64_t byte;
		if (!parse_number(bytes_at(word.data + at, 2), 16, &byte))
			return error_new(OPA_ERROR_CORRUPT, "it is not hexadecimal");
		TRY(vector_push(&text, (char)byte));
	}
	return opa_text_add(profile, bytes_at(text.items, text.count), ret);
}

static struct opa_error *parse_columns(struct cursor *words, struct opa_profile *profile,
				       enum opa_table table, union any_row *row, unsigned depth)
{
	const struct table_schema *schema = schema_of(table);
	for (size_t c = 0; c < (depth ? count_key_columns(schema) : schema->column_count); c++) {
		const struct column *column = &schema->columns[c];
		struct opa_bytes word = cursor_field(words);
		uint64_t number = 0;
		uint32_t index = 0;
		if (column->type == COLUMN_TEXT)
			TRY(parse_text(profile, word, &index));
		else if (!parse_number(word, 10, &number) || depth > MAX_NESTING)
			return error_new(OPA_ERROR_CORRUPT, "it is not a number");
		if (column_refers(column) && number) {
			union any_row other = { .bytes = { 0 } };
			TRY(parse_columns(words, profile, column->target, &other, depth + 1));
			TRY(opa_add(profile, column->target, &other, &index));
		}
		column_set(column, row, column->type == COLUMN_NUMBER ? number : index);
	}
	return NULL;
}
// NOLINTEND(misc-no-recursion)

static struct opa_error *format_row(const struct opa_profile *profile, enum opa_table table,
				    opa_index index, char **ret)
{
	size_t size;
	FILE *out = open_memstream(ret, &size);
	if (!out)
		return error_no_memory();
	fprintf(out, PROVENANCE_PREFIX "%s", opa_table_name(table));
	print_columns(out, profile, table, profile_row(profile, table, index),
		      schema_of(table)->column_count);
	return fclose(out) || !*ret ? error_no_memory() : NULL;
}

struct opa_error *provenance_write(const struct opa_profile *profile,
				   struct opa_error *(*take)(void *context, const char *line),
				   void *context)
{
	for (enum opa_table table = 0; table < OPA_TABLE_COUNT; table++) {
		for (opa_index i = 1;
		     schema_of(table)->is_provenance && i <= opa_count(profile, table); i++) {
			AUTO_FREE char *line = NULL;
			TRY(format_row(profile, table, i, &line));
			TRY(take(context, line));
		}
	}
	return NULL;
}

struct opa_error *provenance_read(struct opa_profile *profile, struct opa_bytes line,
				  opa_index *ret)
{
	*ret = 0;
	struct cursor words = cursor_over(line, false);
	cursor_skip(&words, strlen(PROVENANCE_PREFIX));
	struct opa_bytes name = cursor_field(&words);
	for (enum opa_table table = 0; table < OPA_TABLE_COUNT; table++) {
		const struct table_schema *schema = schema_of(table);
		if (!schema->is_provenance || !bytes_are(name, schema->name))
			continue;
		union any_row row = { .bytes = { 0 } };
		AUTO_ERROR struct opa_error *error = parse_columns(&words, profile, table, &row, 0);
		if (error)
			return error_is_damage(error) ? NULL : TAKE(error);
		*ret = provenance_run(table, &row);
		return opa_add(profile, table, &row, NULL);
	}
	return NULL;
}
