/* Copying rows from one profile to another, each with the rows and texts that it refers to. */
#ifndef FORMAT_COPIER_H
#define FORMAT_COPIER_H

#include "common/vector.h"
#include "format/model.h"

struct copier {
	struct opa_profile *target;
	const struct opa_profile *source;
	/**
	 * Optional: may change a row but a stack, still numbered as in the source, before it is
	 * copied. It may add rows to the source's earlier tables.
	 */
	struct opa_error *(*rewrite)(void *context, enum opa_table table, void *row);
	void *context;
	/** Copies each row once, at a cost in memory that pays when much of the source is copied.
	 */
	bool remembers;

	u32_vector copies[OPA_TABLE_COUNT]; ///< Numbers in the target, by those in the source.
	u32_vector texts;
	u32_vector ancestry;
};

void copier_deinit(struct copier *copier);

/** @p index must exist in the source. 0 gives 0. */
struct opa_error *copier_copy(struct copier *copier, enum opa_table table, opa_index index,
			      opa_index *ret);

/** Copies a whole table, faster than row by row. The copier must remember, and have none of it. */
struct opa_error *copier_copy_table(struct copier *copier, enum opa_table table);

/** Renumbers @p row, which is numbered as in the source, and copies what it refers to. Not a
 * tree's. */
struct opa_error *copier_copy_references(struct copier *copier, enum opa_table table, void *row);

bool copier_has_text(const struct copier *copier, opa_text text);

/**
 * Completes a copy, by the schema's rules: every measurement, and then each row whose subjects have
 * all been copied, unless @p is_needed refuses it. Any other row is copied only if one of those
 * refers to it. The copier must remember.
 */
struct opa_error *copier_copy_rest(struct copier *copier,
				   bool (*is_needed)(const struct copier *copier,
						     enum opa_table table, const void *row));

#endif
