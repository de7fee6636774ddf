/*
 * Interning: each distinct key is stored once and gets a number, counting from 1 in order of
 * arrival. This is also the project's hash map, since a row may carry a value after its key.
 */
#ifndef COMMON_INTERN_H
#define COMMON_INTERN_H

#include "common/arena.h"
#include "common/vector.h"

#include <stddef.h>

#define INTERN_MAX_ROWS (UINT32_C(1) << 30)

/** Rows of one size, whose first key_size bytes are the key. A key must hold no padding. */
struct intern {
	char *rows; ///< Row 0 is all zeros, once any room has been reserved.
	uint32_t count;
	uint32_t row_size;
	uint32_t key_size;
	uint32_t slot_count;
	uint32_t used_slots;
	size_t capacity;
	struct intern_slot *slots;
};

/** An empty table of @p type, whose key ends with the member @p last_key. */
#define INTERN_OF(type, last_key)                                                                  \
	((struct intern){ .row_size = sizeof(type),                                                \
			  .key_size = offsetof(type, last_key) + sizeof(((type *)0)->last_key) })

/** An empty set of uint32_t. */
#define INTERN_OF_NUMBERS                                                                          \
	((struct intern){ .row_size = sizeof(uint32_t), .key_size = sizeof(uint32_t) })

void intern_deinit(struct intern *table);

/** Removes every row, and keeps the memory. */
void intern_clear(struct intern *table);

size_t intern_memory(const struct intern *table);

/** Removes the rows that @p keep rejects, and numbers the rest afresh. */
void intern_filter(struct intern *table, bool (*keep)(void *row, void *context), void *context);

/** Makes room for @p count rows in all. */
struct opa_error *intern_reserve(struct intern *table, size_t count);

/**
 * Finds the row with the key of @p row, or else stores a copy of @p row, which must lie outside
 * the table. A new row raises table->count to its number, and may move the other rows.
 */
struct opa_error *intern_add(struct intern *table, const void *row, uint32_t *ret);

/**
 * Stores copies of rows that look-ups will not find, for a caller with a cheaper way to find them
 * than the hash table, which in a large table misses the processor's caches every time.
 */
struct opa_error *intern_append(struct intern *table, const void *rows, size_t count);

/** Lets look-ups find an appended row after all, unless they find another with its key. */
struct opa_error *intern_hash_row(struct intern *table, uint32_t index);

/** So many rows' worth of memory can be on its way at once. */
#define INTERN_PREFETCH_ROWS 32

/** Fetches what adding up to that many @p rows will touch, since a large table is not in cache. */
void intern_prefetch(const struct intern *table, const void *rows, size_t count);

/** Starts to fetch the first thing that adding @p row will touch, and does not wait for it. */
void intern_prefetch_slot(const struct intern *table, const void *row);

/** The number of the row with this key, or 0. */
uint32_t intern_find(const struct intern *table, const void *key);

/** Like intern_find() for each of up to INTERN_PREFETCH_ROWS @p keys, but faster in a large table.
 */
void intern_find_many(const struct intern *table, const void *keys, size_t count, uint32_t *ret);

static inline void *intern_row(const struct intern *table, uint32_t index)
{
	return table->rows + (size_t)index * table->row_size;
}

/** With a constant size, the compiler compares the commonest keys in a few instructions. */
static inline bool intern_has_key(const struct intern *table, uint32_t index, const void *key)
{
	const void *row = intern_row(table, index);
	size_t size = table->key_size;
	return size == 12   ? !memcmp(row, key, 12)
	       : size == 32 ? !memcmp(row, key, 32)
	       : size == 16 ? !memcmp(row, key, 16)
	       : size == 8  ? !memcmp(row, key, 8)
	       : size == 4  ? !memcmp(row, key, 4)
	       : size == 20 ? !memcmp(row, key, 20)
			    : !memcmp(row, key, size);
}

/** Like intern_add(), but points @p row_pointer at the stored row until the next addition. */
#define intern_get(table, row, row_pointer)                                                        \
	({                                                                                         \
		uint32_t got_index_;                                                               \
		struct opa_error *got_ = intern_add(table, row, &got_index_);                      \
		if (!got_)                                                                         \
			*(row_pointer) = intern_row(table, got_index_);                            \
		got_;                                                                              \
	})

/** Byte strings, which never move. Number 0 is the empty one. A zeroed pool is empty. */
struct string_pool {
	struct intern entries;
	struct arena storage;
};

void string_pool_deinit(struct string_pool *pool);
struct opa_error *string_pool_add(struct string_pool *pool, struct opa_bytes bytes, uint32_t *ret);

/** The bytes are followed by a NUL. */
struct opa_bytes string_pool_get(const struct string_pool *pool, uint32_t index);

#endif
