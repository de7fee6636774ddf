/*
 * The items of an array, listed by owner, such as a graph's edges by node. Each owner's lie side
 * by side, since a linked list through a large array would wait for memory at every step.
 */
#ifndef COMMON_BUCKETS_H
#define COMMON_BUCKETS_H

#include "common/intern.h"

/** Zeroed means none. */
struct buckets {
	uint32_t *starts; ///< By owner, with one more for the end of the last.
	uint32_t *items;
};

/** One owner's items, numbered from 1, the last first. The caller may reorder them. */
struct bucket {
	uint32_t *items;
	size_t count;
};

/** Where the owners of items are: the first item's at `first`, and each next `stride` bytes on. */
struct owners {
	const void *first; ///< A uint32_t.
	size_t stride;
	uint32_t count;
	uint32_t greatest;
};

/** The owners that are at @p offset in the rows of a table. */
static inline struct owners owners_in(const struct intern *table, size_t offset, uint32_t greatest)
{
	const char *first = table->count ? (const char *)intern_row(table, 1) + offset : NULL;
	return (struct owners){ first, table->row_size, table->count, greatest };
}

struct opa_error *buckets_init(struct buckets *buckets, struct owners owners);
void buckets_deinit(struct buckets *buckets);

static inline struct bucket bucket_of(const struct buckets *buckets, uint32_t owner)
{
	const uint32_t *start = &buckets->starts[owner];
	return (struct bucket){ buckets->items + start[0], start[1] - start[0] };
}

#endif
