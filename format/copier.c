#include "format/copier.h"

#include "common/intern.h"
#include "format/schema.h"

#include <sys/param.h>

enum {
	STACKS_AHEAD = 6
};

void copier_deinit(struct copier *copier)
{
	for (enum opa_table table = 0; table < OPA_TABLE_COUNT; table++)
		free(copier->copies[table].items);
	free(copier->texts.items);
	free(copier->ancestry.items);
}

static uint32_t recall(const u32_vector *copies, uint32_t original)
{
	return original < copies->count ? copies->items[original] : 0;
}

static struct opa_error *remember(const struct copier *copier, u32_vector *copies,
				  uint32_t original, uint32_t copy)
{
	if (!copier->remembers)
		return NULL;
	if (original >= copies->count)
		TRY(vector_resize(copies, 2 * (size_t)original));
	copies->items[original] = copy;
	return NULL;
}

static struct opa_error *copy_text(struct copier *copier, opa_text text, opa_text *ret)
{
	*ret = recall(&copier->texts, text);
	if (*ret || !text)
		return NULL;
	TRY(opa_text_add(copier->target, opa_text_get(copier->source, text), ret));
	return remember(copier, &copier->texts, text, *ret);
}

// The recursion goes from a table to earlier ones only, so it is shallow.
// NOLINTBEGIN(misc-no-recursion)
static struct opa_error *renumber(struct copier *copier, const struct column *column, void *row,
				  opa_index parent)
{
	uint32_t old = (uint32_t)column_get(column, row), copied = parent;
	if (column->type == COLUMN_TEXT)
		TRY(copy_text(copier, old, &copied));
	else if (column->type == COLUMN_REFERENCE &&
		 !(copied = recall(&copier->copies[column->target], old)) && old)
		TRY(copier_copy(copier, column->target, old, &copied));
	column_set(column, row, copied);
	return NULL;
}

/** @p copies holds the numbers in the target of the rows' parents, and then those of the rows. */
static struct opa_error *copy_rows(struct copier *copier, enum opa_table table,
				   const opa_index *indexes, size_t count, opa_index *copies)
{
	const struct table_schema *schema = schema_of(table);
	union any_row room[INTERN_PREFETCH_ROWS];
	char *rows = (char *)room;
	for (size_t i = 0; i < count; i++) {
		char *row = rows + i * schema->row_size;
		memcpy(row, profile_row(copier->source, table, indexes[i]), schema->row_size);
		if (copier->rewrite)
			TRY(copier->rewrite(copier->context, table, row));
	}
	for (size_t c = 0; c < schema->column_count; c++)
		for (size_t i = 0; schema->columns[c].type != COLUMN_NUMBER && i < count; i++)
			TRY(renumber(copier, &schema->columns[c], rows + i * schema->row_size,
				     copies[i]));
	TRY(profile_add_rows(copier->target, table, rows, count, copies));
	for (size_t i = 0; i < count; i++)
		TRY(remember(copier, &copier->copies[table], indexes[i], copies[i]));
	return NULL;
}

static opa_index parent_of(const struct opa_profile *profile, enum opa_table table, opa_index index)
{
	const struct table_schema *schema = schema_of(table);
	return table_is_tree(schema)
		       ? (opa_index)column_get(schema->columns, profile_row(profile, table, index))
		       : 0;
}

struct opa_error *copier_copy(struct copier *copier, enum opa_table table, opa_index index,
			      opa_index *ret)
{
	u32_vector *ancestry = &copier->ancestry;
	size_t callers = ancestry->count;
	while (!(*ret = recall(&copier->copies[table], index)) && index) {
		TRY(vector_push(ancestry, index));
		index = parent_of(copier->source, table, index);
	}
	while (ancestry->count > callers) {
		index = ancestry->items[--ancestry->count];
		TRY(copy_rows(copier, table, &index, 1, ret));
	}
	return NULL;
}
// NOLINTEND(misc-no-recursion)

static struct opa_stack stack_in_target(const struct copier *copier, struct opa_stack stack)
{
	stack.parent = copier->copies[OPA_STACKS].items[stack.parent];
	stack.location = copier->copies[OPA_LOCATIONS].items[stack.location];
	return stack;
}

/** Most of a merge's rows are these. */
static struct opa_error *copy_stacks(struct copier *copier)
{
	const struct opa_stack *stacks = opa_stacks(copier->source);
	opa_index count = opa_count(copier->source, OPA_STACKS);
	u32_vector *copies = &copier->copies[OPA_STACKS];
	TRY(vector_resize(copies, (size_t)count + 1));
	TRY(vector_resize(&copier->copies[OPA_LOCATIONS],
			  (size_t)opa_count(copier->source, OPA_LOCATIONS) + 1));
	for (opa_index i = 1; i <= count; i++) {
		if (i + STACKS_AHEAD <= count && stacks[i + STACKS_AHEAD].parent < i)
			profile_expect_stack(copier->target,
					     stack_in_target(copier, stacks[i + STACKS_AHEAD]));
		struct opa_stack stack = stack_in_target(copier, stacks[i]);
		if (!stack.location)
			TRY(copier_copy(copier, OPA_LOCATIONS, stacks[i].location,
					&stack.location));
		TRY(profile_add_stack(copier->target, stack, &copies->items[i]));
	}
	return NULL;
}

struct opa_error *copier_copy_table(struct copier *copier, enum opa_table table)
{
	if (table == OPA_STACKS)
		return copy_stacks(copier);
	// A row of a tree has to wait for its parent.
	size_t at_once = table_is_tree(schema_of(table)) ? 1 : INTERN_PREFETCH_ROWS;
	opa_index indexes[INTERN_PREFETCH_ROWS], copies[INTERN_PREFETCH_ROWS];
	for (opa_index next = 1, last = opa_count(copier->source, table); next <= last;) {
		size_t count = 0;
		for (; count < at_once && next <= last; count++, next++) {
			indexes[count] = next;
			copies[count] = recall(&copier->copies[table],
					       parent_of(copier->source, table, next));
		}
		TRY(copy_rows(copier, table, indexes, count, copies));
	}
	return NULL;
}

struct opa_error *copier_copy_references(struct copier *copier, enum opa_table table, void *row)
{
	const struct table_schema *schema = schema_of(table);
	for (size_t c = 0; c < schema->column_count; c++)
		if (schema->columns[c].type != COLUMN_NUMBER)
			TRY(renumber(copier, &schema->columns[c], row, 0));
	return NULL;
}

bool copier_has_text(const struct copier *copier, opa_text text)
{
	return recall(&copier->texts, text);
}

/** Whether every subject that a row names has been copied. */
static bool describes_copied_rows(const struct copier *copier, const struct table_schema *schema,
				  const void *row)
{
	for (size_t c = 0; c < schema->column_count; c++) {
		const struct column *column = &schema->columns[c];
		uint32_t subject = column->is_subject ? (uint32_t)column_get(column, row) : 0;
		if (subject && !recall(&copier->copies[column->target], subject))
			return false;
	}
	return true;
}

static bool has_subjects(const struct table_schema *schema)
{
	for (size_t c = 0; c < schema->column_count; c++)
		if (schema->columns[c].is_subject)
			return true;
	return false;
}

struct opa_error *copier_copy_rest(struct copier *copier,
				   bool (*is_needed)(const struct copier *copier,
						     enum opa_table table, const void *row))
{
	for (enum opa_table table = 0; table < OPA_TABLE_COUNT; table++)
		if (table_has_measurements(table))
			TRY(copier_copy_table(copier, table));
	for (enum opa_table table = 0; table < OPA_TABLE_COUNT; table++) {
		const struct table_schema *schema = schema_of(table);
		opa_index count = has_subjects(schema) ? opa_count(copier->source, table) : 0;
		for (opa_index i = 1, copy; i <= count; i++) {
			const void *row = profile_row(copier->source, table, i);
			if (describes_copied_rows(copier, schema, row) &&
			    is_needed(copier, table, row))
				TRY(copier_copy(copier, table, i, &copy));
		}
	}
	return NULL;
}

struct opa_error *opa_copy(struct opa_profile *profile, const struct opa_profile *source,
			   enum opa_table table, opa_index index, opa_index *ret)
{
	if (!table_is_known(table))
		return error_new(OPA_ERROR_USAGE, "there is no table %d", table);
	if (index > opa_count(source, table))
		return error_new(OPA_ERROR_USAGE, "%s has no row %u", opa_table_name(table), index);
	AUTO(copier_deinit) struct copier copier = { .target = profile, .source = source };
	opa_index unwanted;
	return copier_copy(&copier, table, index, ret ?: &unwanted);
}
