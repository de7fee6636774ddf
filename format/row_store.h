/*
 * One table's rows, and finding the one that has a key.
 *
 * A look-up in a large hash table misses the processor's caches, and stacks and samples make up
 * most of a profile. So their rows are found in cheaper ways where that is possible:
 *
 * - In a tree, most rows come straight after their parent, and are looked for there first.
 * - Most stacks have one sample with no time, which `first_by_stack` gives.
 * - Samples mostly arrive in order of time, so a new one can equal only the last few.
 *
 * Rows that those ways find are appended without being hashed. When one of the ways fails, the
 * rows that it could have missed are hashed first, so no row is ever stored twice.
 */
#ifndef FORMAT_ROW_STORE_H
#define FORMAT_ROW_STORE_H

#include "common/intern.h"
#include "format/schema.h"

struct row_store {
	const struct table_schema *schema;
	bool holds_samples;
	struct intern rows; ///< Rows may be appended to those of a tree.
	opa_index hashed;   ///< Of the rows up to this, those that need hashing have been hashed.

	u32_vector first_by_stack; ///< The first sample with no time.
	uint64_t latest_time;
	opa_index first_at_latest_time;
};

/** @p store must be zeroed. */
struct opa_error *row_store_init(struct row_store *store, enum opa_table table);
void row_store_deinit(struct row_store *store);

void row_store_clear(struct row_store *store);

/** As intern_prefetch(). */
void row_store_prefetch(const struct row_store *store, const void *rows, size_t count);

/** As intern_add(). The row's references must exist. */
struct opa_error *row_store_add(struct row_store *store, const void *row, opa_index *ret);

#endif
