#include "common/intern.h"
#include "format/schema.h"

#include <inttypes.h>

/** A table of about this many rows stays in a processor's cache. */
enum {
	CACHED_ROWS = 8192
};

struct opa_profile {
	struct string_pool texts;
	struct intern tables[OPA_TABLE_COUNT];
	VECTOR(uint16_t) depths[OPA_TABLE_COUNT]; ///< Of each row, in the tables that are trees.
};

struct opa_error *opa_profile_create(struct opa_profile **ret)
{
	AUTO(opa_profile_guard) struct opa_profile *profile = NULL;
	TRY(ALLOCATE(profile, 1));
	for (enum opa_table table = 0; table < OPA_TABLE_COUNT; table++) {
		const struct table_schema *schema = schema_of(table);
		profile->tables[table].row_size = schema->row_size;
		profile->tables[table].key_size = schema->key_size;
		TRY(intern_reserve(&profile->tables[table], 0));
		if (table_is_tree(schema))
			TRY(vector_push(&profile->depths[table], 0));
	}
	*ret = TAKE(profile);
	return NULL;
}

void opa_profile_destroy(struct opa_profile *profile)
{
	if (!profile)
		return;
	string_pool_deinit(&profile->texts);
	for (enum opa_table table = 0; table < OPA_TABLE_COUNT; table++) {
		intern_deinit(&profile->tables[table]);
		free(profile->depths[table].items);
	}
	free(profile);
}

struct opa_error *opa_text_add(struct opa_profile *profile, struct opa_bytes bytes, opa_text *ret)
{
	if (bytes.size > OPA_MAX_TEXT_SIZE)
		return error_new(OPA_ERROR_LIMIT, "a name of %zu bytes is past the limit of %u",
				 bytes.size, OPA_MAX_TEXT_SIZE);
	return string_pool_add(&profile->texts, bytes, ret);
}

struct opa_bytes opa_text_get(const struct opa_profile *profile, opa_text text)
{
	return string_pool_get(&profile->texts, text);
}

opa_index opa_count(const struct opa_profile *profile, enum opa_table table)
{
	return profile->tables[table].count;
}

const void *opa_rows(const struct opa_profile *profile, enum opa_table table)
{
	return profile->tables[table].rows;
}

size_t profile_memory(const struct opa_profile *profile)
{
	size_t size = profile->texts.storage.used + intern_memory(&profile->texts.entries);
	for (enum opa_table table = 0; table < OPA_PARTS; table++)
		size += intern_memory(&profile->tables[table]);
	return size;
}

void profile_clear(struct opa_profile *profile, enum opa_table table)
{
	intern_clear(&profile->tables[table]);
}

struct opa_error *profile_count_losses(const struct opa_profile *profile, enum opa_loss_kind kind,
				       int64_t *ret)
{
	*ret = 0;
	for (opa_index i = 1; i <= opa_count(profile, OPA_LOSSES); i++)
		if (opa_losses(profile)[i].kind == kind)
			TRY(checked_add(ret, opa_losses(profile)[i].count));
	return NULL;
}

static struct opa_error *check_references(const struct opa_profile *profile,
					  const struct table_schema *schema, const void *row)
{
	for (size_t i = 0; i < schema->column_count; i++) {
		const struct column *column = &schema->columns[i];
		if (column->type == COLUMN_NUMBER)
			continue;
		uint64_t value = column_get(column, row);
		if (value > (column->type == COLUMN_TEXT ? profile->texts.entries.count
							 : profile->tables[column->target].count))
			return error_new(OPA_ERROR_USAGE,
					 "%s.%s is %" PRIu64 ", which does not exist", schema->name,
					 column->name, value);
	}
	return NULL;
}

/** Adds all of the measurements, or on overflow none. */
static struct opa_error *add_measurements(const struct table_schema *schema, void *stored,
					  const void *row)
{
	int64_t sums[3];
	size_t first = (schema->key_size + sizeof(*sums) - 1) / sizeof(*sums);
	size_t count = schema->row_size / sizeof(*sums) - first;
	int64_t *values = (int64_t *)stored + first;
	for (size_t i = 0; i < count; i++) {
		sums[i] = values[i];
		TRY(checked_add(&sums[i], ((const int64_t *)row)[first + i]));
	}
	for (size_t i = 0; i < count; i++)
		values[i] = sums[i];
	return NULL;
}

/** Keeps the lesser of two rows with one key, so that the order of arrival does not matter. */
static void settle(const struct opa_profile *profile, const struct table_schema *schema,
		   void *stored, const void *row)
{
	for (size_t i = 0; i < schema->column_count; i++) {
		const struct column *column = &schema->columns[i];
		uint64_t offered = column_get(column, row), held = column_get(column, stored);
		if (offered == held)
			continue;
		if (!held || (offered && column_compare(profile, column, offered, held) < 0))
			memcpy(stored, row, schema->row_size);
		return;
	}
}

static struct opa_error *add_row(struct opa_profile *profile, enum opa_table table, const void *row,
				 opa_index *ret)
{
	const struct table_schema *schema = schema_of(table);
	struct intern *rows = &profile->tables[table];

	unsigned depth = 0;
	if (table_is_tree(schema)) {
		depth = profile->depths[table].items[column_get(schema->columns, row)] + 1U;
		if (depth > OPA_MAX_DEPTH)
			return error_new(OPA_ERROR_LIMIT, "%s are nested past the limit of %d",
					 schema->name, OPA_MAX_DEPTH);
		TRY(vector_reserve(&profile->depths[table], (size_t)rows->count + 2));
	}

	opa_index index, before = rows->count;
	TRY(intern_add(rows, row, &index));
	if (index > before) {
		if (depth)
			TRY(vector_push(&profile->depths[table], (uint16_t)depth));
	} else if (table_is_summed(table)) {
		TRY(add_measurements(schema, intern_row(rows, index), row));
	} else if (!depth) {
		settle(profile, schema, intern_row(rows, index), row);
	}
	if (ret)
		*ret = index;
	return NULL;
}

struct opa_error *opa_add(struct opa_profile *profile, enum opa_table table, const void *row,
			  opa_index *ret)
{
	TRY(check_references(profile, schema_of(table), row));
	return add_row(profile, table, row, ret);
}

struct opa_error *profile_add_rows(struct opa_profile *profile, enum opa_table table,
				   const void *rows, size_t count, opa_index *ret)
{
	const struct intern *stored = &profile->tables[table];
	if (count > 1 && stored->count > CACHED_ROWS)
		intern_prefetch(stored, rows, count);
	for (size_t i = 0; i < count; i++)
		TRY(add_row(profile, table, (const char *)rows + i * stored->row_size, &ret[i]));
	return NULL;
}

struct opa_error *profile_reserve(struct opa_profile *profile, enum opa_table table, size_t count)
{
	return intern_reserve(&profile->tables[table], profile->tables[table].count + count);
}

unsigned profile_depth(const struct opa_profile *profile, enum opa_table table, opa_index index)
{
	return profile->depths[table].count ? profile->depths[table].items[index] : 0;
}
