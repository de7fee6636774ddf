#include "common/prefetch.h"
#include "config.h"
#include "format/row_store.h"

#include <inttypes.h>

/** A table of about this many rows stays in a processor's cache. */
enum {
	CACHED_ROWS = 8192
};

typedef VECTOR(uint16_t) depth_vector;

struct opa_profile {
	struct string_pool texts;
	struct row_store tables[OPA_TABLE_COUNT];
	depth_vector depths[OPA_TABLE_COUNT]; ///< Of each row, in the tables that are trees.
	bool has_deepest_row;		      ///< Some row is at OPA_MAX_DEPTH.
	u32_vector leaf_stacks;		      ///< By location; 0 where none has been asked for.
	opa_index leaf_stack_count;
};

const char *opa_version(void)
{
	return PACKAGE_VERSION;
}

struct opa_error *opa_profile_create(struct opa_profile **ret)
{
	AUTO(opa_profile_guard) struct opa_profile *profile = NULL;
	TRY(ALLOCATE(profile, 1));
	for (enum opa_table table = 0; table < OPA_TABLE_COUNT; table++) {
		TRY(row_store_init(&profile->tables[table], table));
		if (table_is_tree(schema_of(table)))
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
		row_store_deinit(&profile->tables[table]);
		free(profile->depths[table].items);
	}
	free(profile->leaf_stacks.items);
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
	return string_pool_get(&profile->texts, text <= profile->texts.entries.count ? text : 0);
}

opa_index opa_count(const struct opa_profile *profile, enum opa_table table)
{
	return table_is_known(table) ? profile->tables[table].rows.count : 0;
}

const void *opa_rows(const struct opa_profile *profile, enum opa_table table)
{
	return table_is_known(table) ? profile->tables[table].rows.rows : NULL;
}

size_t profile_memory(const struct opa_profile *profile)
{
	size_t size = profile->texts.storage.used + intern_memory(&profile->texts.entries);
	for (enum opa_table table = 0; table < OPA_TABLE_COUNT; table++)
		if (!table_has_measurements(table))
			size += intern_memory(&profile->tables[table].rows);
	return size;
}

opa_index profile_find(const struct opa_profile *profile, enum opa_table table, const void *row)
{
	return intern_find(&profile->tables[table].rows, row);
}

void profile_clear(struct opa_profile *profile, enum opa_table table)
{
	row_store_clear(&profile->tables[table]);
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

bool profile_runs_are_from(const struct opa_profile *profile, const char *sampler)
{
	for (opa_index i = 1; i <= opa_count(profile, OPA_RUNS); i++)
		if (!bytes_are(opa_text_get(profile, opa_runs(profile)[i].sampler), sampler))
			return false;
	return true;
}

struct opa_error *profile_add_caveat(struct opa_profile *profile, opa_index run, opa_index event,
				     const struct caveat *caveat)
{
	struct opa_caveat row = { run, event, .amount = caveat->amount, .total = caveat->total };
	TRY(profile_add_string(profile, caveat->kind, &row.kind));
	TRY(profile_add_string(profile, caveat->cause, &row.cause));
	TRY(profile_add_string(profile, caveat->cure, &row.cure));
	TRY(profile_add_string(profile, caveat->unit, &row.unit));
	return opa_add_caveat(profile, &row, NULL);
}

struct opa_error *profile_add_origin(struct opa_profile *profile, opa_index run,
				     enum opa_origin_kind kind, struct fingerprint id)
{
	struct opa_origin row = { .run = run, .kind = kind };
	TRY(opa_text_add(profile, fingerprint_bytes(&id), &row.id));
	return opa_add_origin(profile, &row, NULL);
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
							 : opa_count(profile, column->target)))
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

static struct opa_error *nested_too_deep(enum opa_table table)
{
	return error_new(OPA_ERROR_LIMIT, "%s are nested past the limit of %d",
			 opa_table_name(table), OPA_MAX_DEPTH);
}

static struct opa_error *add_to_tree(struct opa_profile *profile, enum opa_table table,
				     const void *row, opa_index *ret)
{
	struct row_store *store = &profile->tables[table];
	depth_vector *depths = &profile->depths[table];
	uint64_t parent = column_get(store->schema->columns, row);
	// Fetching the parent's depth misses the cache, so a row that exists already does without.
	if (profile->has_deepest_row && depths->items[parent] == OPA_MAX_DEPTH)
		return nested_too_deep(table);
	TRY(vector_reserve(depths, depths->count + 1));
	TRY(row_store_add(store, row, ret));
	if (*ret < depths->count)
		return NULL;
	uint16_t depth = depths->items[parent] + 1;
	profile->has_deepest_row |= depth == OPA_MAX_DEPTH;
	return vector_push(depths, depth);
}

static struct opa_error *add_row(struct opa_profile *profile, enum opa_table table, const void *row,
				 opa_index *ret)
{
	struct row_store *store = &profile->tables[table];
	if (table_is_tree(store->schema))
		return add_to_tree(profile, table, row, ret);

	opa_index before = store->rows.count;
	TRY(row_store_add(store, row, ret));
	if (*ret > before)
		return NULL;
	if (table_is_summed(table))
		return add_measurements(store->schema, intern_row(&store->rows, *ret), row);
	settle(profile, store->schema, intern_row(&store->rows, *ret), row);
	return NULL;
}

struct opa_error *opa_add(struct opa_profile *profile, enum opa_table table, const void *row,
			  opa_index *ret)
{
	if (!table_is_known(table))
		return error_new(OPA_ERROR_USAGE, "there is no table %d", table);
	TRY(check_references(profile, schema_of(table), row));
	opa_index unwanted;
	return add_row(profile, table, row, ret ?: &unwanted);
}

struct opa_error *profile_add_rows(struct opa_profile *profile, enum opa_table table,
				   const void *rows, size_t count, opa_index *ret)
{
	const struct intern *stored = &profile->tables[table].rows;
	if (count > 1 && stored->count > CACHED_ROWS)
		row_store_prefetch(&profile->tables[table], rows, count);
	for (size_t i = 0; i < count; i++)
		TRY(add_row(profile, table, (const char *)rows + i * stored->row_size, &ret[i]));
	return NULL;
}

struct opa_error *profile_append_stacks(struct opa_profile *profile, const struct opa_stack *stacks,
					size_t count)
{
	depth_vector *depths = &profile->depths[OPA_STACKS];
	TRY(vector_reserve(depths, depths->count + count));
	for (size_t i = 0; i < count; i++) {
		if (depths->items[stacks[i].parent] == OPA_MAX_DEPTH)
			return nested_too_deep(OPA_STACKS);
		depths->items[depths->count + i] = depths->items[stacks[i].parent] + 1;
		profile->has_deepest_row |= depths->items[depths->count + i] == OPA_MAX_DEPTH;
	}
	TRY(intern_append(&profile->tables[OPA_STACKS].rows, stacks, count));
	depths->count += count;
	return NULL;
}

bool profile_stack_follows_parent(const struct opa_profile *profile, struct opa_stack stack)
{
	const struct intern *stacks = &profile->tables[OPA_STACKS].rows;
	const struct opa_stack *next = (const struct opa_stack *)stacks->rows + stack.parent + 1;
	return stack.parent == stacks->count ||
	       (next->parent == stack.parent && next->location == stack.location &&
		next->cut == stack.cut);
}

struct opa_error *profile_add_stack(struct opa_profile *profile, struct opa_stack stack,
				    opa_index *ret)
{
	// This is the way of row_store.h for a tree, without the cost of serving any table.
	if (!profile_stack_follows_parent(profile, stack))
		return add_to_tree(profile, OPA_STACKS, &stack, ret);
	*ret = stack.parent + 1;
	return stack.parent == profile->tables[OPA_STACKS].rows.count
		       ? profile_append_stacks(profile, &stack, 1)
		       : NULL;
}

struct opa_error *profile_add_leaf_stack(struct opa_profile *profile, opa_index location,
					 opa_index *ret)
{
	u32_vector *leaves = &profile->leaf_stacks;
	if (location >= leaves->count)
		TRY(vector_resize(leaves, (size_t)opa_count(profile, OPA_LOCATIONS) + 1));
	*ret = leaves->items[location];
	if (*ret)
		return NULL;
	// While the profile has no other stacks, this one is sure to be new.
	struct opa_stack leaf = { .location = location };
	bool is_new = profile->leaf_stack_count == opa_count(profile, OPA_STACKS);
	*ret = opa_count(profile, OPA_STACKS) + 1;
	TRY(is_new ? profile_append_stacks(profile, &leaf, 1)
		   : add_to_tree(profile, OPA_STACKS, &leaf, ret));
	leaves->items[location] = *ret;
	profile->leaf_stack_count++;
	return NULL;
}

void profile_expect_stack(const struct opa_profile *profile, struct opa_stack stack)
{
	const struct intern *stacks = &profile->tables[OPA_STACKS].rows;
	prefetch(intern_row(stacks, stack.parent + 1));
	intern_prefetch_slot(stacks, &stack);
}

void profile_expect_stacks(const struct opa_profile *profile, const struct opa_stack *stacks,
			   size_t count)
{
	const struct intern *stored = &profile->tables[OPA_STACKS].rows;
	if (stored->count <= CACHED_ROWS)
		return;
	for (size_t i = 0; i < count; i++) {
		prefetch(intern_row(stored, stacks[i].parent + 1));
		prefetch(&profile->depths[OPA_STACKS].items[stacks[i].parent]);
	}
	intern_prefetch(stored, stacks, count);
}

struct opa_error *profile_reserve(struct opa_profile *profile, enum opa_table table, size_t count)
{
	return intern_reserve(&profile->tables[table].rows,
			      profile->tables[table].rows.count + count);
}
