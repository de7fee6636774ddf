#include "format/row_order.h"

#include "common/row_copy.h"
#include "format/row_sort.h"

#include <sys/param.h>

/** The new rows of one table. */
struct batch {
	const struct opa_profile *profile;
	enum opa_table table;
	const struct table_schema *schema;
	const struct file_numbers *numbers;
	const char *rows; ///< All of the table's.
	opa_index first;  ///< The number, in memory and in the file, that the new rows start at.
	uint32_t count;
};

void file_numbers_deinit(struct file_numbers *numbers)
{
	for (enum opa_table table = 0; table < OPA_TABLE_COUNT; table++)
		free(numbers->of[table].items);
}

void gather_rows(const struct opa_profile *profile, const struct file_numbers *numbers,
		 const opa_index *indexes, const struct row_slice *slice)
{
	const struct table_schema *schema = schema_of(slice->table);
	const char *stored = opa_rows(profile, slice->table);
	char *rows = slice->rows;
	size_t row_size = schema->row_size, count = slice->count;
	for (size_t i = 0; i < count; i++)
		copy_row(rows + i * row_size, stored + indexes[i] * row_size, row_size);

	// While a tree is being ordered, a new parent has no number, and keeps the one from memory.
	for (size_t c = 0; c < schema->column_count; c++) {
		struct column column = schema->columns[c];
		u32_vector known = numbers->of[column.target];
		for (size_t i = 0; column_refers(&column) && i < count; i++) {
			uint64_t index = column_get(&column, rows + i * row_size);
			if (index < known.count)
				column_set(&column, rows + i * row_size, known.items[index]);
		}
	}
}

/** Sorts the numbers of some rows by the columns that those will have in the file. */
static struct opa_error *sort_indexes(const struct batch *batch, u32_vector *indexes)
{
	AUTO_FREE char_vector rows = { 0 };
	AUTO_FREE keyed_vector order = { 0 };
	size_t count = indexes->count;
	TRY(vector_reserve(&rows, count * batch->schema->row_size));
	TRY(vector_reserve(&order, count));
	gather_rows(batch->profile, batch->numbers, indexes->items,
		    &(struct row_slice){ batch->table, 0, (uint32_t)count, rows.items });
	for (size_t i = 0; i < count; i++)
		order.items[i].item = (uint32_t)i;
	TRY(rows_sort(batch->profile, batch->schema, rows.items, order.items, count));
	for (size_t i = 0; i < count; i++)
		order.items[i].key = indexes->items[order.items[i].item];
	for (size_t i = 0; i < count; i++)
		indexes->items[i] = (opa_index)order.items[i].key;
	return NULL;
}

/** @p numbers gets the number of each new row, unless it is NULL. */
static struct opa_error *order_by_columns(const struct batch *batch, opa_index *numbers,
					  u32_vector *ret)
{
	TRY(vector_resize(ret, batch->count));
	for (uint32_t i = 0; i < batch->count; i++)
		ret->items[i] = batch->first + i;
	TRY(sort_indexes(batch, ret));
	for (uint32_t i = 0; numbers && i < batch->count; i++)
		numbers[ret->items[i]] = batch->first + i;
	return NULL;
}

/** The rows whose parents are in the file already count as the children of the last old row. */
static opa_index new_parent(const struct batch *batch, opa_index index)
{
	const char *row = batch->rows + (size_t)index * batch->schema->row_size;
	return MAX((opa_index)column_get(batch->schema->columns, row), batch->first - 1);
}

/** Gives each row, for its number, how many rows will lie between its parent and it. */
static struct opa_error *order_siblings(const struct batch *batch, opa_index *numbers,
					u32_vector *scratch)
{
	opa_index root = batch->first - 1, last = root + batch->count;
	TRY(vector_resize(scratch, (size_t)batch->count + 1));
	uint32_t *descendants = scratch->items;
	for (opa_index i = last; i > root; i--)
		descendants[new_parent(batch, i) - root] += descendants[i - root] + 1;

	// Most rows are only children, which need no sorting.
	AUTO_FREE u32_vector siblings = { 0 };
	for (opa_index i = batch->first; i <= last; i++) {
		numbers[i] = 0;
		if (descendants[new_parent(batch, i) - root] != descendants[i - root] + 1)
			TRY(vector_push(&siblings, i));
	}
	TRY(sort_indexes(batch, &siblings));
	for (size_t i = 1; i < siblings.count; i++) {
		opa_index elder = siblings.items[i - 1], index = siblings.items[i];
		if (new_parent(batch, elder) == new_parent(batch, index))
			numbers[index] = numbers[elder] + descendants[elder - root] + 1;
	}
	return NULL;
}

/**
 * Puts each row of a tree right after its parent or its elder sibling's descendants. It counts
 * rather than walks, since a walk waits for memory at every branch.
 */
static struct opa_error *order_depth_first(const struct batch *batch, opa_index *numbers,
					   u32_vector *ret)
{
	TRY(order_siblings(batch, numbers, ret));
	ret->count = batch->count;
	for (opa_index i = batch->first; i < batch->first + batch->count; i++) {
		opa_index parent = new_parent(batch, i);
		numbers[i] += parent < batch->first ? batch->first : numbers[parent] + 1;
		ret->items[numbers[i] - batch->first] = i;
	}
	return NULL;
}

struct opa_error *order_new_rows(const struct opa_profile *profile, enum opa_table table,
				 struct file_numbers *numbers, u32_vector *ret)
{
	u32_vector *own = &numbers->of[table];
	struct batch batch = { profile,
			       table,
			       schema_of(table),
			       numbers,
			       opa_rows(profile, table),
			       .first = (opa_index)own->count ?: 1 };
	batch.count = opa_count(profile, table) + 1 - batch.first;
	ret->count = 0;
	if (!batch.count)
		return NULL;
	if (table_has_measurements(table))
		return order_by_columns(&batch, NULL, ret);

	TRY(vector_resize(own, batch.first));
	TRY(vector_reserve(own, (size_t)batch.first + batch.count));
	TRY(table_is_tree(batch.schema) ? order_depth_first(&batch, own->items, ret)
					: order_by_columns(&batch, own->items, ret));
	own->count += batch.count;
	return NULL;
}
