/* Adding rows that need other rows added first. */
#include "format/copier.h"
#include "format/schema.h"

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
static struct opa_error *copy_row(struct copier *copier, enum opa_table table, opa_index index,
				  opa_index *parent_then_ret)
{
	const struct table_schema *schema = schema_of(table);
	union any_row row;
	memcpy(&row, profile_row(copier->source, table, index), schema->row_size);
	if (copier->rewrite)
		TRY(copier->rewrite(copier->context, table, &row));
	for (size_t i = 0; i < schema->column_count; i++) {
		const struct column *column = &schema->columns[i];
		if (column->type == COLUMN_NUMBER)
			continue;
		uint32_t old = (uint32_t)column_get(column, &row), copied = *parent_then_ret;
		if (column->type == COLUMN_TEXT)
			TRY(copy_text(copier, old, &copied));
		else if (column->type == COLUMN_REFERENCE)
			TRY(copier_copy(copier, column->target, old, &copied));
		column_set(column, &row, copied);
	}
	TRY(opa_add(copier->target, table, &row, parent_then_ret));
	return remember(copier, &copier->copies[table], index, *parent_then_ret);
}

struct opa_error *copier_copy(struct copier *copier, enum opa_table table, opa_index index,
			      opa_index *ret)
{
	*ret = recall(&copier->copies[table], index);
	if (*ret || !index)
		return NULL;
	const struct table_schema *schema = schema_of(table);
	if (!table_is_tree(schema))
		return copy_row(copier, table, index, ret);

	u32_vector *ancestry = &copier->ancestry;
	size_t callers = ancestry->count;
	while (index && !*ret) {
		TRY(vector_push(ancestry, index));
		index = (opa_index)column_get(schema->columns,
					      profile_row(copier->source, table, index));
		*ret = recall(&copier->copies[table], index);
	}
	while (ancestry->count > callers)
		TRY(copy_row(copier, table, ancestry->items[--ancestry->count], ret));
	return NULL;
}
// NOLINTEND(misc-no-recursion)

struct opa_error *opa_copy(struct opa_profile *profile, const struct opa_profile *source,
			   enum opa_table table, opa_index index, opa_index *ret)
{
	if (index > opa_count(source, table))
		return error_new(OPA_ERROR_USAGE, "%s has no row %u", opa_table_name(table), index);
	AUTO(copier_deinit) struct copier copier = { .target = profile, .source = source };
	opa_index unwanted;
	return copier_copy(&copier, table, index, ret ?: &unwanted);
}

static int compare_labels(const struct opa_profile *profile, const struct opa_label *a,
			  const struct opa_label *b)
{
	const struct table_schema *schema = schema_of(OPA_LABELS);
	int order = 0;
	for (const struct column *column = schema->columns + 1;
	     !order && column < schema->columns + schema->column_count; column++)
		order = column_compare(profile, column, column_get(column, a),
				       column_get(column, b));
	return order;
}

struct opa_error *opa_label_insert(struct opa_profile *profile, const struct opa_label *label,
				   opa_index *ret)
{
	if (label->parent > opa_count(profile, OPA_LABELS))
		return error_new(OPA_ERROR_USAGE, "labels has no row %u", label->parent);

	// Chains are kept sorted, so take off the labels that belong after the new one.
	AUTO_FREE VECTOR(struct opa_label) pending = { 0 };
	opa_index set = label->parent;
	for (; set && compare_labels(profile, &opa_labels(profile)[set], label) > 0;
	     set = opa_labels(profile)[set].parent)
		TRY(vector_push(&pending, opa_labels(profile)[set]));
	TRY(vector_push(&pending, *label));

	while (pending.count) {
		struct opa_label *next = &pending.items[--pending.count];
		next->parent = set;
		TRY(opa_add_label(profile, next, &set));
	}
	*ret = set;
	return NULL;
}
