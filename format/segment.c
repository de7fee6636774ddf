#include "format/segment.h"

#include "common/intern.h"

#include <sys/param.h>

void segment_rows_clear(struct segment_rows *segment)
{
	for (enum opa_table table = 0; table < OPA_TABLE_COUNT; table++) {
		free(segment->maps[table].indexes.items);
		free(segment->maps[table].extents.items);
		segment->maps[table] = (struct row_map){ 0 };
	}
	leaf_locations_deinit(&segment->leaves);
	segment->dangling = 0;
}

static inline opa_index translate(struct segment_rows *segment, enum opa_table table,
				  uint64_t number)
{
	const struct row_map *map = &segment->maps[table];
	if (number <= map->unchanged)
		return (opa_index)number;
	const struct range *extent = map->extents.items;
	if (!extent || number - extent->start >= extent->size)
		extent = ranges_find(&map->extents, 0, number);
	if (extent && map->indexes.items)
		return map->indexes.items[extent->value + (number - extent->start)];
	segment->dangling++;
	return 0;
}

/** All but parents, which may be among the rows themselves. */
static void renumber(struct segment_rows *segment, const struct decoded_table *table)
{
	const struct table_schema *schema = schema_of(table->slice.table);
	char *end = table->slice.rows + (size_t)table->slice.count * schema->row_size;
	for (size_t c = 0; c < schema->column_count; c++) {
		struct column column = schema->columns[c];
		if (column.type != COLUMN_REFERENCE ||
		    table->greatest[column.target] <= segment->maps[column.target].unchanged)
			continue;
		for (char *row = table->slice.rows; row < end; row += schema->row_size)
			column_set(&column, row,
				   translate(segment, column.target, column_get(&column, row)));
	}
}

static uint64_t next_number(const struct row_map *map)
{
	const struct range *last =
		map->extents.count ? &map->extents.items[map->extents.count - 1] : NULL;
	return last ? last->start + last->size : (uint64_t)map->unchanged + 1;
}

/** Notes where a row of the file has gone. It comes after all the rows noted so far. */
static inline struct opa_error *map_row(struct row_map *map, uint32_t number, opa_index index)
{
	if (!map->extents.count && number == index && number == map->unchanged + 1) {
		map->unchanged++;
		return NULL;
	}
	if (!map->extents.count || number != next_number(map))
		TRY(vector_push(
			&map->extents,
			(struct range){ .start = number, .value = (uint32_t)map->indexes.count }));
	TRY(vector_push(&map->indexes, index));
	map->extents.items[map->extents.count - 1].size++;
	return NULL;
}

static struct opa_error *add_tree(struct segment_rows *segment, struct opa_profile *profile,
				  const struct row_slice *slice)
{
	const struct table_schema *schema = schema_of(slice->table);
	for (uint32_t i = 0; i < slice->count; i++) {
		void *row = slice->rows + (size_t)i * schema->row_size;
		uint64_t stated = column_get(schema->columns, row);
		opa_index parent = translate(segment, slice->table, stated), index;
		column_set(schema->columns, row, parent);
		if (slice->table == OPA_STACKS && stated && !parent)
			((struct opa_stack *)row)->cut = OPA_CUT_LOST;
		TRY(profile_add_rows(profile, slice->table, row, 1, &index));
		TRY(map_row(&segment->maps[slice->table], slice->first + i, index));
	}
	return NULL;
}

static struct opa_error *hold_locations(struct segment_rows *segment, const struct row_slice *slice)
{
	size_t before = segment->leaves.rows.count;
	TRY(vector_append(&segment->leaves.rows, slice->rows, slice->count));
	for (uint32_t i = 0; i < slice->count; i++)
		TRY(map_row(&segment->maps[OPA_LOCATIONS], slice->first + i,
			    (uint32_t)before + i + 1));
	return NULL;
}

static struct opa_error *map_to_leaves(struct segment_rows *segment, const struct row_slice *slice)
{
	struct row_map *map = &segment->maps[OPA_STACKS];
	const struct opa_stack *stacks = (const void *)slice->rows;
	uint32_t done = 0;
	while (done < slice->count && (!done || !map->extents.count)) {
		TRY(map_row(map, slice->first + done, stacks[done].location));
		done++;
	}
	if (done == slice->count)
		return NULL;
	// The rest lengthen the last extent.
	TRY(vector_reserve(&map->indexes, map->indexes.count + slice->count));
	map->extents.items[map->extents.count - 1].size += slice->count - done;
	opa_index *next = map->indexes.items + map->indexes.count;
	map->indexes.count += slice->count - done;
	while (done < slice->count)
		*next++ = stacks[done++].location;
	return NULL;
}

static struct opa_error *add_stacks(struct segment_rows *segment, struct opa_profile *profile,
				    const struct row_slice *slice)
{
	// While the profile has only this segment's stacks, and all of them, no number changes.
	struct row_map *map = &segment->maps[OPA_STACKS];
	if (!(segment->flags & OPA_ALLOW_EQUAL_STACKS) || slice->first != map->unchanged + 1 ||
	    map->unchanged != opa_count(profile, OPA_STACKS))
		return add_tree(segment, profile, slice);
	TRY(profile_append_stacks(profile, (const void *)slice->rows, slice->count));
	map->unchanged += slice->count;
	return NULL;
}

struct opa_error *segment_check_numbers(const struct segment_rows *segment,
					const struct decoded_table *tables)
{
	for (enum opa_table i = 0; i < OPA_TABLE_COUNT; i++)
		if (tables[i].message && !table_has_measurements(i) &&
		    tables[i].slice.first < next_number(&segment->maps[i]))
			return error_new(OPA_ERROR_CORRUPT, "row %u of %s is defined again",
					 tables[i].slice.first, opa_table_name(i));
	return NULL;
}

struct opa_error *segment_add_rows(struct segment_rows *segment, struct opa_profile *profile,
				   const struct decoded_table *decoded)
{
	const struct row_slice *slice = &decoded->slice;
	enum opa_table table = slice->table;
	const struct table_schema *schema = schema_of(table);
	TRY(table_add_texts(decoded, profile));
	renumber(segment, decoded);
	if (segment->flags & OPA_SKIP_CALLERS) {
		if (table == OPA_LOCATIONS)
			return hold_locations(segment, slice);
		if (table == OPA_STACKS)
			return map_to_leaves(segment, slice);
		TRY(leaf_locations_resolve(&segment->leaves, profile, slice));
	}
	if (table == OPA_SAMPLES)
		return NULL;
	if (table == OPA_STACKS)
		return add_stacks(segment, profile, slice);
	if (table_is_tree(schema))
		return add_tree(segment, profile, slice);

	TRY(profile_reserve(profile, table, slice->count));
	for (uint32_t done = 0, count; done < slice->count; done += count) {
		opa_index indexes[INTERN_PREFETCH_ROWS];
		count = MIN(slice->count - done, (uint32_t)INTERN_PREFETCH_ROWS);
		TRY(profile_add_rows(profile, table, slice->rows + (size_t)done * schema->row_size,
				     count, indexes));
		for (uint32_t i = 0; !table_has_measurements(table) && i < count; i++)
			TRY(map_row(&segment->maps[table], slice->first + done + i, indexes[i]));
	}
	return NULL;
}
