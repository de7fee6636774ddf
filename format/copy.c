/* Adding rows that need other rows added first. */
#include "common/vector.h"
#include "format/schema.h"

static const void *row_at(const struct opa_profile *profile, enum opa_table table, opa_index index)
{
	return (const char *)opa_rows(profile, table) + (size_t)index * schema_of(table)->row_size;
}

// The recursion goes from a table to earlier ones only, so it is shallow.
// NOLINTBEGIN(misc-no-recursion)
static struct opa_error *copy_row(struct opa_profile *profile, const struct opa_profile *source,
				  enum opa_table table, opa_index index, opa_index *parent_then_ret)
{
	const struct table_schema *schema = schema_of(table);
	union any_row row;
	memcpy(&row, row_at(source, table, index), schema->row_size);
	for (size_t i = 0; i < schema->column_count; i++) {
		const struct column *column = &schema->columns[i];
		if (column->type == COLUMN_NUMBER)
			continue;
		uint32_t old = (uint32_t)column_get(column, &row), copied = *parent_then_ret;
		if (column->type == COLUMN_TEXT)
			TRY(opa_text_add(profile, opa_text_get(source, old), &copied));
		else if (column->type == COLUMN_REFERENCE)
			TRY(opa_copy(profile, source, column->target, old, &copied));
		column_set(column, &row, copied);
	}
	return opa_add(profile, table, &row, parent_then_ret);
}

struct opa_error *opa_copy(struct opa_profile *profile, const struct opa_profile *source,
			   enum opa_table table, opa_index index, opa_index *ret)
{
	const struct table_schema *schema = schema_of(table);
	if (index > opa_count(source, table))
		return error_new(OPA_ERROR_USAGE, "%s has no row %u", schema->name, index);

	AUTO_FREE u32_vector ancestry = { 0 };
	while (index) {
		TRY(vector_push(&ancestry, index));
		index = table_is_tree(schema) ? (opa_index)column_get(schema->columns,
								      row_at(source, table, index))
					      : 0;
	}
	opa_index copied = 0;
	while (ancestry.count)
		TRY(copy_row(profile, source, table, ancestry.items[--ancestry.count], &copied));
	if (ret)
		*ret = copied;
	return NULL;
}
// NOLINTEND(misc-no-recursion)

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
