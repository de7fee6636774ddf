#include "format/row_order.h"

#include "format/row_sort.h"

/** The new rows of one table, each known by its place among them. */
struct batch {
	const struct table_schema *schema;
	opa_index first; ///< The number, in memory and in the file, that the new rows start at.
	uint32_t count;
	char *rows;
	u32_vector order;
};

static void batch_deinit(struct batch *batch)
{
	free(batch->rows);
	free(batch->order.items);
}

void file_numbers_deinit(struct file_numbers *numbers)
{
	for (enum opa_table table = 0; table < OPA_TABLE_COUNT; table++)
		free(numbers->of[table].items);
}

static char *batch_row(const struct batch *batch, uint32_t place)
{
	return batch->rows + (size_t)place * batch->schema->row_size;
}

static opa_index parent_of(const struct batch *batch, uint32_t place)
{
	return (opa_index)column_get(batch->schema->columns, batch_row(batch, place));
}

/** A parent within the batch has no number in the file yet, and keeps the one from memory. */
static void renumber_references(const struct batch *batch, const struct file_numbers *numbers)
{
	for (size_t c = 0; c < batch->schema->column_count; c++) {
		const struct column *column = &batch->schema->columns[c];
		const u32_vector *known = &numbers->of[column->target];
		for (uint32_t i = 0; column_refers(column) && i < batch->count; i++) {
			uint64_t index = column_get(column, batch_row(batch, i));
			if (index < known->count)
				column_set(column, batch_row(batch, i), known->items[index]);
		}
	}
}

/** Puts each row of a tree right after its parent or its elder sibling's descendants. */
static struct opa_error *order_depth_first(struct batch *batch)
{
	// Sorting has put siblings together, and those whose parents are in the file at the front.
	const uint32_t *sorted = batch->order.items;
	AUTO_FREE uint32_t *children_end = NULL;
	TRY(ALLOCATE(children_end, batch->count));
	AUTO_FREE u32_vector pending = { 0 };
	for (uint32_t i = batch->count; i > 0; i--) {
		opa_index parent = parent_of(batch, sorted[i - 1]);
		if (parent < batch->first)
			TRY(vector_push(&pending, sorted[i - 1]));
		else if (!children_end[parent - batch->first])
			children_end[parent - batch->first] = i;
	}

	AUTO_FREE u32_vector visited = { 0 };
	TRY(vector_reserve(&visited, batch->count));
	while (pending.count) {
		uint32_t place = pending.items[--pending.count];
		TRY(vector_push(&visited, place));
		for (uint32_t i = children_end[place];
		     i > 0 && parent_of(batch, sorted[i - 1]) == batch->first + place; i--)
			TRY(vector_push(&pending, sorted[i - 1]));
	}
	batch->order.count = 0;
	return vector_append(&batch->order, visited.items, visited.count);
}

static struct opa_error *assign_numbers(const struct batch *batch, u32_vector *numbers)
{
	TRY(vector_resize(numbers, (size_t)batch->first + batch->count));
	for (uint32_t i = 0; i < batch->count; i++)
		numbers->items[batch->first + batch->order.items[i]] = batch->first + i;
	for (uint32_t i = 0; table_is_tree(batch->schema) && i < batch->count; i++)
		if (parent_of(batch, i) >= batch->first)
			column_set(batch->schema->columns, batch_row(batch, i),
				   numbers->items[parent_of(batch, i)]);
	return NULL;
}

struct opa_error *order_new_rows(const struct opa_profile *profile, enum opa_table table,
				 struct file_numbers *numbers, struct row_slice *ret)
{
	AUTO(batch_deinit)
	struct batch batch = {
		.schema = schema_of(table),
		.first = (opa_index)numbers->of[table].count ?: 1,
	};
	batch.count = opa_count(profile, table) + 1 - batch.first;
	*ret = (struct row_slice){ table, table_is_summed(table) ? 0 : batch.first, 0, NULL };
	if (!batch.count)
		return NULL;

	size_t row_size = batch.schema->row_size, size = batch.count * row_size;
	TRY(ALLOCATE(batch.rows, size));
	memcpy(batch.rows, (const char *)opa_rows(profile, table) + batch.first * row_size, size);
	renumber_references(&batch, numbers);

	TRY(vector_resize(&batch.order, batch.count));
	TRY(rows_sort(profile, batch.schema, batch.rows, batch.count, batch.order.items));
	if (table_is_tree(batch.schema))
		TRY(order_depth_first(&batch));
	if (!table_is_summed(table))
		TRY(assign_numbers(&batch, &numbers->of[table]));

	TRY(ALLOCATE(ret->rows, size));
	for (uint32_t i = 0; i < batch.count; i++)
		memcpy(ret->rows + i * row_size, batch_row(&batch, batch.order.items[i]), row_size);
	ret->count = batch.count;
	return NULL;
}
