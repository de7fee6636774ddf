#include "format/segment.h"

void segment_rows_deinit(struct segment_rows *segment)
{
	for (enum opa_table table = 0; table < OPA_TABLE_COUNT; table++) {
		free(segment->maps[table].indexes.items);
		free(segment->maps[table].extents.items);
	}
	*segment = (struct segment_rows){ 0 };
}

static opa_index translate(struct segment_rows *segment, enum opa_table table, uint64_t number)
{
	const struct row_map *map = &segment->maps[table];
	if (!number)
		return 0;
	const struct range *extent = map->extents.items;
	if (!extent || number - extent->start >= extent->size)
		extent = ranges_find(&map->extents, 0, number);
	if (extent && map->indexes.items)
		return map->indexes.items[extent->value + (number - extent->start)];
	segment->dangling++;
	return 0;
}

/** Makes the last extent of @p map the one that the slice's rows will lengthen. */
static struct opa_error *open_extent(struct row_map *map, const struct row_slice *slice)
{
	const struct range *last =
		map->extents.count ? &map->extents.items[map->extents.count - 1] : NULL;
	uint64_t next = last ? last->start + last->size : 1;
	if (slice->first < next)
		return error_new(OPA_ERROR_CORRUPT, "row %u of %s is defined again", slice->first,
				 opa_table_name(slice->table));
	if (last && slice->first == next)
		return NULL;
	return vector_push(&map->extents, (struct range){ .start = slice->first,
							  .value = (uint32_t)map->indexes.count });
}

static struct opa_error *define_row(struct segment_rows *segment, struct opa_profile *profile,
				    enum opa_table table, void *row)
{
	const struct table_schema *schema = schema_of(table);
	if (table_is_tree(schema)) {
		uint64_t stated = column_get(schema->columns, row);
		opa_index parent = translate(segment, table, stated);
		column_set(schema->columns, row, parent);
		if (table == OPA_STACKS && stated && !parent)
			((struct opa_stack *)row)->cut = OPA_CUT_LOST;
	}

	opa_index index;
	TRY(profile_add_rows(profile, table, row, 1, &index));
	struct row_map *map = &segment->maps[table];
	TRY(vector_push(&map->indexes, index));
	map->extents.items[map->extents.count - 1].size++;
	return NULL;
}

struct opa_error *segment_add_rows(struct segment_rows *segment, struct opa_profile *profile,
				   const struct row_slice *slice)
{
	const struct table_schema *schema = schema_of(slice->table);
	char *end = slice->rows + (size_t)slice->count * schema->row_size;
	for (size_t c = 0; c < schema->column_count; c++) {
		const struct column *column = &schema->columns[c];
		if (column->type != COLUMN_REFERENCE)
			continue;
		for (char *row = slice->rows; row < end; row += schema->row_size)
			column_set(column, row,
				   translate(segment, column->target, column_get(column, row)));
	}
	if (slice->table == OPA_SAMPLES || !slice->count)
		return NULL;

	bool summed = table_is_summed(slice->table);
	TRY(profile_reserve(profile, slice->table, slice->count));
	if (!summed)
		TRY(open_extent(&segment->maps[slice->table], slice));
	for (char *row = slice->rows; row < end; row += schema->row_size)
		TRY(summed ? opa_add(profile, slice->table, row, NULL)
			   : define_row(segment, profile, slice->table, row));
	return NULL;
}
