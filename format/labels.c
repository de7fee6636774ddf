/* Sets of labels. */
#include "common/vector.h"
#include "format/schema.h"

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
