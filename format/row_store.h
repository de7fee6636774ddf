/*
 * One table's rows, and finding the one that has a key. A profile's large tables are stacks and
 * samples, and most of their rows can be found, or known to be new, without hashing.
 */
#ifndef FORMAT_ROW_STORE_H
#define FORMAT_ROW_STORE_H

#include "common/intern.h"
#include "format/schema.h"

struct row_store {
	const struct table_schema *schema;
	bool holds_samples;
	struct intern rows; ///< Rows may be appended to those of a tree.
	opa_index revealed; ///< Up to this, the hash table has each row that nothing else finds.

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
