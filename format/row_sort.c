/* Comparing rows was most of the cost of writing, so rows are sorted one column at a time. */
#include "format/row_sort.h"

struct sorting {
	const struct opa_profile *profile;
	const struct table_schema *schema;
	const char *rows;
	const struct column *text_column; ///< The one that is being sorted by.
};

static int compare_texts(const void *left, const void *right, void *context)
{
	const struct sorting *sorting = context;
	return column_compare(sorting->profile, sorting->text_column,
			      ((const struct keyed *)left)->key,
			      ((const struct keyed *)right)->key);
}

/** Sorts rows that are equal in every column before @p c. */
// NOLINTNEXTLINE(misc-no-recursion): it is no deeper than a table has columns.
static struct opa_error *sort_from(struct sorting *sorting, size_t c, struct keyed *order,
				   size_t count)
{
	struct column column = sorting->schema->columns[c];
	size_t row_size = sorting->schema->row_size;
	for (size_t i = 0; i < count; i++)
		order[i].key = column_get(&column, sorting->rows + order[i].item * row_size);
	if (column.type == COLUMN_TEXT) {
		sorting->text_column = &sorting->schema->columns[c];
		array_sort(order, count, sizeof(*order), compare_texts, sorting);
	} else {
		TRY(sort_keyed(order, count));
	}

	for (size_t start = 0, end; c + 1 < sorting->schema->column_count && start < count;
	     start = end) {
		for (end = start + 1; end < count && order[end].key == order[start].key;)
			end++;
		if (end - start > 1)
			TRY(sort_from(sorting, c + 1, order + start, end - start));
	}
	return NULL;
}

struct opa_error *rows_sort(const struct opa_profile *profile, const struct table_schema *schema,
			    const char *rows, struct keyed *order, size_t count)
{
	return sort_from(&(struct sorting){ profile, schema, rows, NULL }, 0, order, count);
}
