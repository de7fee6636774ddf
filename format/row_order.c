#include "format/row_order.h"

#include "common/row_copy.h"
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

static struct opa_error *order_by_columns(const struct opa_profile *profile, struct batch *batch)
{
	AUTO_FREE struct keyed *order = NULL;
	TRY(ALLOCATE(order, (size_t)batch->count));
	for (uint32_t i = 0; i < batch->count; i++)
		order[i].item = i;
	TRY(rows_sort(profile, batch->schema, batch->rows, order, batch->count));
	for (uint32_t i = 0; i < batch->count; i++)
		TRY(vector_push(&batch->order, order[i].item));
	return NULL;
}

/** Each is one more than a place, or 0 for none. */
struct links {
	uint32_t first_child;
	uint32_t next_sibling;
};

/** Pushes a list of siblings so that the least is taken first. */
static struct opa_error *push_siblings(const struct opa_profile *profile, const struct batch *batch,
				       const struct links *links, uint32_t first,
				       keyed_vector *pending)
{
	size_t start = pending->count;
	for (uint32_t link = first; link; link = links[link].next_sibling)
		TRY(vector_push(pending, (struct keyed){ .item = link - 1 }));
	if (pending->count - start < 2)
		return NULL;
	TRY(rows_sort(profile, batch->schema, batch->rows, pending->items + start,
		      pending->count - start));
	for (size_t low = start, high = pending->count - 1; low < high; low++, high--) {
		uint32_t place = pending->items[low].item;
		pending->items[low].item = pending->items[high].item;
		pending->items[high].item = place;
	}
	return NULL;
}

/** Puts each row of a tree right after its parent or its elder sibling's descendants. */
static struct opa_error *order_depth_first(const struct opa_profile *profile, struct batch *batch)
{
	// The rows whose parents are in the file already count as the children of link 0.
	AUTO_FREE struct links *links = NULL;
	TRY(ALLOCATE(links, (size_t)batch->count + 1));
	for (uint32_t link = batch->count; link > 0; link--) {
		opa_index parent = parent_of(batch, link - 1);
		struct links *above = &links[parent < batch->first ? 0 : parent - batch->first + 1];
		links[link].next_sibling = above->first_child;
		above->first_child = link;
	}

	AUTO_FREE keyed_vector pending = { 0 };
	TRY(push_siblings(profile, batch, links, links[0].first_child, &pending));
	while (pending.count) {
		uint32_t link = pending.items[--pending.count].item + 1;
		// Most rows are only children, which need no sorting.
		do {
			TRY(vector_push(&batch->order, link - 1));
			link = links[link].first_child;
		} while (link && !links[link].next_sibling);
		TRY(push_siblings(profile, batch, links, link, &pending));
	}
	return NULL;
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
	*ret = (struct row_slice){ table, table_has_measurements(table) ? 0 : batch.first, 0,
				   NULL };
	if (!batch.count)
		return NULL;

	size_t row_size = batch.schema->row_size, size = batch.count * row_size;
	TRY(ALLOCATE(batch.rows, size));
	memcpy(batch.rows, (const char *)opa_rows(profile, table) + batch.first * row_size, size);
	renumber_references(&batch, numbers);

	TRY(vector_reserve(&batch.order, batch.count));
	TRY(table_is_tree(batch.schema) ? order_depth_first(profile, &batch)
					: order_by_columns(profile, &batch));
	if (!table_has_measurements(table))
		TRY(assign_numbers(&batch, &numbers->of[table]));

	TRY(ALLOCATE(ret->rows, size));
	for (uint32_t i = 0; i < batch.count; i++)
		copy_row(ret->rows + i * row_size, batch_row(&batch, batch.order.items[i]),
			 row_size);
	ret->count = batch.count;
	return NULL;
}
