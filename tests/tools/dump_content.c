/*
 * Prints what liboparchive reads from each archive, in the JSON of spec/conformance/README.md.
 * Usage: dump_content ARCHIVE...
 */
#include "common/program.h"
#include "format/schema.h"

#include <fcntl.h>
#include <inttypes.h>

static void print_text(struct opa_bytes text)
{
	putchar('"');
	for (size_t i = 0; i < text.size; i++)
		printf("\\u%04x", (unsigned char)text.data[i]);
	putchar('"');
}

static bool is_signed(enum opa_table table, const struct column *column)
{
	return !strcmp(column->name, "mtime") ||
	       (table == OPA_LABELS && !strcmp(column->name, "number")) ||
	       (table == OPA_RUNS && !strcmp(column->name, "start_time")) ||
	       (table_is_summed(table) && !column_is_key(schema_of(table), column));
}

static void print_row(const struct opa_profile *profile, enum opa_table table, opa_index index)
{
	const struct table_schema *schema = schema_of(table);
	for (size_t c = 0; c < schema->column_count; c++) {
		const struct column *column = &schema->columns[c];
		uint64_t value = column_get(column, profile_row(profile, table, index));
		printf("%s\"%s\": ", c ? ", " : "{", column->name);
		if (column->type == COLUMN_TEXT)
			print_text(opa_text_get(profile, (opa_text)value));
		else if (is_signed(table, column))
			printf("%" PRId64, (int64_t)value);
		else
			printf("%" PRIu64, value);
	}
	putchar('}');
}

static void print_content(const struct opa_profile *profile, bool damaged)
{
	printf("{\"damaged\": %s", damaged ? "true" : "false");
	for (enum opa_table table = 0; table < OPA_TABLE_COUNT; table++) {
		printf(", \"%s\": [", opa_table_name(table));
		for (opa_index i = 1; i <= opa_count(profile, table); i++) {
			fputs(i > 1 ? ", " : "", stdout);
			print_row(profile, table, i);
		}
		putchar(']');
	}
	puts("}");
}

static struct opa_error *dump(const char *path)
{
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		return error_system("cannot open %s", path);
	AUTO(opa_profile_guard) struct opa_profile *profile = NULL;
	AUTO(opa_reader_guard) struct opa_reader *reader = NULL;
	TRY(opa_profile_create(&profile));
	TRY(opa_reader_create(fd, path, profile, OPA_READ_AHEAD, &reader));
	const struct opa_block *block;
	do {
		TRY(opa_reader_next(reader, &block));
		for (size_t i = 0; block && i < block->sample_count; i++)
			TRY(opa_add_sample(profile, &block->samples[i], NULL));
	} while (block);
	print_content(profile, opa_reader_condition(reader)->faults);
	return NULL;
}

static struct opa_error *run(int argc, char **argv, struct notices *notices)
{
	for (int i = 1; i < argc; i++) {
		AUTO_ERROR struct opa_error *error = dump(argv[i]);
		if (error && error->kind == OPA_ERROR_UNSUPPORTED)
			puts("{\"refused\": \"unsupported\"}");
		else if (error && error->kind == OPA_ERROR_LIMIT)
			puts("{\"refused\": \"limit\"}");
		else if (error)
			return TAKE(error);
	}
	return NULL;
}

int main(int argc, char **argv)
{
	return program_run(&(struct program){ .name = "dump_content" }, run, argc, argv);
}
