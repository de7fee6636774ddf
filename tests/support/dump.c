#include "common/hash.h"
#include "format/schema.h"
#include "tests/support/support.h"

#include <inttypes.h>

/** A reference is shown as the checksum of its row's line, which has been made by then. */
static char *describe_row(const struct opa_profile *profile, enum opa_table table, opa_index index,
			  const u32_vector *checksums)
{
	const struct table_schema *schema = schema_of(table);
	const char *row = (const char *)opa_rows(profile, table) + (size_t)index * schema->row_size;
	char *line;
	size_t size;
	FILE *out = open_memstream(&line, &size);
	fputs(schema->name, out);
	for (size_t c = 0; c < schema->column_count; c++) {
		const struct column *column = &schema->columns[c];
		uint64_t value = column_get(column, row);
		if (value && column->type == COLUMN_TEXT)
			value = hash_checksum(opa_text_get(profile, (opa_text)value));
		else if (value && column_refers(column))
			value = checksums[column->target].items[value - 1];
		fprintf(out, " %s=%" PRIx64, column->name, value);
	}
	fclose(out);
	return line;
}

static int compare_lines(const void *a, const void *b, void *unused)
{
	return strcmp(*(char *const *)a, *(char *const *)b);
}

char *dump_profile(const struct opa_profile *profile)
{
	u32_vector checksums[OPA_TABLE_COUNT] = { 0 };
	AUTO_FREE VECTOR(char *) lines = { 0 };
	for (enum opa_table table = 0; table < OPA_TABLE_COUNT; table++) {
		OK(vector_reserve(&checksums[table], (size_t)1));
		for (opa_index i = 1; i <= opa_count(profile, table); i++) {
			char *line = describe_row(profile, table, i, checksums);
			OK(vector_push(&lines, line));
			OK(vector_push(&checksums[table], hash_checksum(bytes_of(line))));
		}
	}
	vector_sort(&lines, compare_lines, NULL);

	char *text;
	size_t size;
	FILE *out = open_memstream(&text, &size);
	for (size_t i = 0; i < lines.count; i++) {
		fprintf(out, "%s\n", lines.items[i]);
		free(lines.items[i]);
	}
	fclose(out);
	for (enum opa_table table = 0; table < OPA_TABLE_COUNT; table++)
		free(checksums[table].items);
	return text;
}

void assert_same_profile(const struct opa_profile *a, const struct opa_profile *b)
{
	AUTO_FREE char *first = dump_profile(a);
	AUTO_FREE char *second = dump_profile(b);
	size_t line = 0;
	for (size_t i = 0; first[i] && first[i] == second[i]; i++)
		if (first[i] == '\n')
			line = i + 1;
	if (strcmp(first, second) != 0)
		fail_msg("the profiles differ:\n%.300s\n----\n%.300s", first + line, second + line);
}
