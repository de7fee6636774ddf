#include "common/intern.h"

#include "common/hash.h"
#include "common/prefetch.h"
#include "common/row_copy.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

/** The hash is kept beside the number, so that probing and growing do not touch the rows. */
struct intern_slot {
	uint32_t hash;
	uint32_t index;
};

struct pooled_string {
	struct fingerprint fingerprint;
	struct opa_bytes bytes;
};

void intern_deinit(struct intern *table)
{
	free(table->rows);
	free(table->slots);
	*table = (struct intern){ .row_size = table->row_size, .key_size = table->key_size };
}

void intern_clear(struct intern *table)
{
	if (table->used_slots)
		memset(table->slots, 0, table->slot_count * sizeof(*table->slots));
	table->count = table->used_slots = 0;
}

static size_t rows_that_fit(size_t slot_count)
{
	return slot_count / 4 * 3;
}

static struct opa_error *grow_slots(struct intern *table, size_t rows)
{
	uint32_t slot_count = table->slot_count ?: 16;
	while (rows_that_fit(slot_count) < rows)
		slot_count *= 2;
	// A page from calloc() that is read before it is written faults twice.
	VECTOR(struct intern_slot) grown = { 0 };
	TRY(vector_resize(&grown, slot_count));

	struct intern_slot *slots = grown.items;
	for (uint32_t i = 0; i < table->slot_count; i++) {
		if (!table->slots[i].index)
			continue;
		uint32_t at = table->slots[i].hash & (slot_count - 1);
		while (slots[at].index)
			at = (at + 1) & (slot_count - 1);
		slots[at] = table->slots[i];
	}
	free(table->slots);
	table->slots = slots;
	table->slot_count = slot_count;
	return NULL;
}

static struct opa_error *reserve_rows(struct intern *table, size_t count)
{
	if (count > INTERN_MAX_ROWS)
		return error_new(OPA_ERROR_LIMIT, "a table has more than %u rows", INTERN_MAX_ROWS);
	if (count >= table->capacity) {
		TRY(vector_grow(&table->rows, &table->capacity, count + 1, table->row_size));
		memset(table->rows, 0, table->row_size);
	}
	return NULL;
}

static struct opa_error *reserve_slots(struct intern *table, size_t more)
{
	size_t used = table->used_slots + more;
	return used >= rows_that_fit(table->slot_count) ? grow_slots(table, used + 1) : NULL;
}

struct opa_error *intern_reserve(struct intern *table, size_t count)
{
	TRY(reserve_rows(table, count));
	return reserve_slots(table, count > table->count ? count - table->count : 0);
}

/** With a constant size, the compiler hashes the commonest keys in a few instructions. */
static __attribute__((flatten)) uint32_t hash_key(const struct intern *table, const void *key)
{
	switch (table->key_size) {
	case 4:
		return (uint32_t)XXH3_64bits(key, 4);
	case 8:
		return (uint32_t)XXH3_64bits(key, 8);
	case 12:
		return (uint32_t)XXH3_64bits(key, 12);
	case 16:
		return (uint32_t)XXH3_64bits(key, 16);
	default:
		return (uint32_t)XXH3_64bits(key, table->key_size);
	}
}

/** The slot that holds the key, or the empty one where it belongs. */
static inline __attribute__((always_inline)) struct intern_slot *
probe(const struct intern *table, const void *key, uint32_t hash)
{
	uint32_t mask = table->slot_count - 1;
	for (uint32_t at = hash & mask;; at = (at + 1) & mask) {
		struct intern_slot *slot = &table->slots[at];
		if (!slot->index || (slot->hash == hash && intern_has_key(table, slot->index, key)))
			return slot;
	}
}

struct opa_error *intern_add(struct intern *table, const void *row, uint32_t *ret)
{
	size_t count = (size_t)table->count + 1;
	if (count >= table->capacity || count > INTERN_MAX_ROWS ||
	    table->used_slots + 1 >= rows_that_fit(table->slot_count)) {
		// Only a new row may move the others.
		*ret = intern_find(table, row);
		if (*ret)
			return NULL;
		TRY(intern_reserve(table, count));
	}
	uint32_t hash = hash_key(table, row);
	struct intern_slot *slot = probe(table, row, hash);
	if (!slot->index) {
		*slot = (struct intern_slot){ .hash = hash, .index = ++table->count };
		table->used_slots++;
		copy_row(intern_row(table, slot->index), row, table->row_size);
	}
	*ret = slot->index;
	return NULL;
}

struct opa_error *intern_append(struct intern *table, const void *rows, size_t count)
{
	TRY(reserve_rows(table, table->count + count));
	copy_row(intern_row(table, table->count + 1), rows, count * table->row_size);
	table->count += (uint32_t)count;
	return NULL;
}

struct opa_error *intern_hash_row(struct intern *table, uint32_t index)
{
	TRY(reserve_slots(table, 1));
	uint32_t hash = hash_key(table, intern_row(table, index));
	struct intern_slot *slot = probe(table, intern_row(table, index), hash);
	if (!slot->index) {
		*slot = (struct intern_slot){ .hash = hash, .index = index };
		table->used_slots++;
	}
	return NULL;
}

/** The keys are @p stride bytes apart, and @p hashes gets their hashes. */
static void prefetch_keys(const struct intern *table, const char *keys, size_t stride, size_t count,
			  uint32_t *hashes)
{
	uint32_t mask = table->slot_count - 1;
	for (size_t i = 0; i < count; i++) {
		hashes[i] = hash_key(table, keys + i * stride);
		prefetch(&table->slots[hashes[i] & mask]);
	}
	for (size_t i = 0; i < count; i++) {
		uint32_t at = hashes[i] & mask;
		while (table->slots[at].index && table->slots[at].hash != hashes[i])
			at = (at + 1) & mask;
		const char *row = intern_row(table, table->slots[at].index);
		prefetch(row);
		prefetch(row + table->row_size - 1);
	}
}

void intern_prefetch(const struct intern *table, const void *rows, size_t count)
{
	uint32_t hashes[INTERN_PREFETCH_ROWS];
	if (table->used_slots)
		prefetch_keys(table, rows, table->row_size, count, hashes);
}

void intern_prefetch_slot(const struct intern *table, const void *row)
{
	if (table->used_slots)
		prefetch(&table->slots[hash_key(table, row) & (table->slot_count - 1)]);
}

uint32_t intern_find(const struct intern *table, const void *key)
{
	return table->used_slots ? probe(table, key, hash_key(table, key))->index : 0;
}

void intern_find_many(const struct intern *table, const void *keys, size_t count, uint32_t *ret)
{
	if (!table->used_slots) {
		memset(ret, 0, count * sizeof(*ret));
		return;
	}
	uint32_t hashes[INTERN_PREFETCH_ROWS];
	prefetch_keys(table, keys, table->key_size, count, hashes);
	for (size_t i = 0; i < count; i++)
		ret[i] = probe(table, (const char *)keys + i * table->key_size, hashes[i])->index;
}

size_t intern_memory(const struct intern *table)
{
	return (size_t)table->count * table->row_size + table->slot_count * sizeof(*table->slots);
}

void intern_filter(struct intern *table, bool (*keep)(void *row, void *context), void *context)
{
	uint32_t count = table->count;
	intern_clear(table);
	for (uint32_t i = 1; i <= count; i++) {
		void *row = intern_row(table, i);
		if (!keep(row, context))
			continue;
		uint32_t hash = hash_key(table, row);
		struct intern_slot *slot = probe(table, row, hash);
		*slot = (struct intern_slot){ .hash = hash, .index = ++table->count };
		memmove(intern_row(table, table->count), row, table->row_size);
	}
	table->used_slots = table->count;
}

void string_pool_deinit(struct string_pool *pool)
{
	intern_deinit(&pool->entries);
	arena_deinit(&pool->storage);
}

struct opa_error *string_pool_add(struct string_pool *pool, struct opa_bytes bytes, uint32_t *ret)
{
	*ret = 0;
	if (!bytes.size)
		return NULL;
	if (!pool->entries.row_size)
		pool->entries = INTERN_OF(struct pooled_string, fingerprint);

	// At 128 bits the fingerprint stands in for the bytes, so strings can use fixed-size keys.
	struct pooled_string entry = { .fingerprint = hash_fingerprint(bytes) };
	*ret = intern_find(&pool->entries, &entry);
	if (*ret)
		return NULL;
	TRY(arena_copy(&pool->storage, bytes, &entry.bytes));
	return intern_add(&pool->entries, &entry, ret);
}

struct opa_bytes string_pool_get(const struct string_pool *pool, uint32_t index)
{
	if (!index)
		return bytes_at(NULL, 0);
	const struct pooled_string *entry = intern_row(&pool->entries, index);
	return entry->bytes;
}
