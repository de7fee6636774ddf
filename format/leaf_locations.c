#include "format/leaf_locations.h"

#include "common/intern.h"

#include <sys/param.h>

#define INDEX_TO_COME UINT32_MAX

void leaf_locations_deinit(struct leaf_locations *locations)
{
	free(locations->rows.items);
	free(locations->indexes.items);
	free(locations->wanted.items);
	*locations = (struct leaf_locations){ 0 };
}

/** They go in the file's order, which is by address, since naming them is then quickest. */
static struct opa_error *add_wanted(struct leaf_locations *locations, struct opa_profile *profile)
{
	const keyed_vector *wanted = &locations->wanted;
	TRY(sort_keyed(wanted->items, wanted->count));
	for (size_t done = 0, count; done < wanted->count; done += count) {
		struct opa_location rows[INTERN_PREFETCH_ROWS];
		opa_index indexes[INTERN_PREFETCH_ROWS];
		count = MIN(wanted->count - done, ARRAY_SIZE(rows));
		for (size_t i = 0; i < count; i++)
			rows[i] = locations->rows.items[wanted->items[done + i].key - 1];
		TRY(profile_add_rows(profile, OPA_LOCATIONS, rows, count, indexes));
		for (size_t i = 0; i < count; i++)
			locations->indexes.items[wanted->items[done + i].key] = indexes[i];
	}
	return NULL;
}

static struct opa_error *resolve_column(struct leaf_locations *locations,
					struct opa_profile *profile, const struct row_slice *slice,
					struct column column)
{
	TRY(vector_resize(&locations->indexes, locations->rows.count + 1));
	TRY(vector_reserve(&locations->wanted, slice->count));
	opa_index *indexes = locations->indexes.items;
	size_t row_size = schema_of(slice->table)->row_size;
	char *end = slice->rows + slice->count * row_size;
	locations->wanted.count = 0;
	for (char *row = slice->rows; row < end; row += row_size) {
		uint64_t place = column_get(&column, row);
		if (place && !indexes[place]) {
			indexes[place] = INDEX_TO_COME;
			locations->wanted.items[locations->wanted.count++] =
				(struct keyed){ .key = place };
		}
	}
	TRY(add_wanted(locations, profile));

	for (char *row = slice->rows; row < end; row += row_size) {
		opa_index index = indexes[column_get(&column, row)];
		if (index && column.target == OPA_STACKS)
			TRY(profile_add_leaf_stack(profile, index, &index));
		column_set(&column, row, index);
	}
	return NULL;
}

struct opa_error *leaf_locations_resolve(struct leaf_locations *locations,
					 struct opa_profile *profile, const struct row_slice *slice)
{
	const struct table_schema *schema = schema_of(slice->table);
	for (size_t c = 0; c < schema->column_count; c++) {
		struct column column = schema->columns[c];
		if (column.type == COLUMN_REFERENCE &&
		    (column.target == OPA_LOCATIONS || column.target == OPA_STACKS))
			TRY(resolve_column(locations, profile, slice, column));
	}
	return NULL;
}
