#include "common/sort.h"

#include "common/bits.h"

#include <sys/param.h>

enum {
	MAX_DIGIT_BITS = 11,
	/** Fewer items than this do not repay the counting. */
	LEAST_FOR_DIGITS = 48,
};

static void sort_by_insertion(struct keyed *items, size_t count)
{
	for (size_t i = 1; i < count; i++) {
		struct keyed item = items[i];
		size_t at = i;
		for (; at && items[at - 1].key > item.key; at--)
			items[at] = items[at - 1];
		items[at] = item;
	}
}

/** Leaves the result in @p items. */
static void sort_by_digits(struct keyed *items, struct keyed *spare, size_t count)
{
	uint64_t varying = 0;
	for (size_t i = 0; i < count; i++)
		varying |= items[i].key ^ items[0].key;

	unsigned bits = MIN(bit_length(count), (unsigned)MAX_DIGIT_BITS), mask = (1U << bits) - 1;
	struct keyed *from = items, *to = spare;
	while (varying) {
		unsigned shift = (unsigned)__builtin_ctzll(varying);
		varying &= ~((uint64_t)mask << shift);

		uint32_t starts[(1 << MAX_DIGIT_BITS) + 1];
		memset(starts, 0, (mask + 2) * sizeof(*starts));
		for (size_t i = 0; i < count; i++)
			starts[(from[i].key >> shift & mask) + 1]++;
		for (size_t digit = 1; digit <= mask; digit++)
			starts[digit] += starts[digit - 1];
		for (size_t i = 0; i < count; i++)
			to[starts[from[i].key >> shift & mask]++] = from[i];
		to = from;
		from = from == items ? spare : items;
	}
	if (from != items)
		memcpy(items, from, count * sizeof(*items));
}

static uint64_t key_at(const void *items, size_t place, size_t item_size)
{
	return *(const uint64_t *)((const char *)items + place * item_size);
}

static bool is_sorted(const void *items, size_t count, size_t item_size)
{
	for (size_t i = 1; i < count; i++)
		if (key_at(items, i - 1, item_size) > key_at(items, i, item_size))
			return false;
	return true;
}

struct opa_error *sort_keyed(struct keyed *items, size_t count)
{
	if (is_sorted(items, count, sizeof(*items)))
		return NULL;
	if (count < LEAST_FOR_DIGITS) {
		sort_by_insertion(items, count);
		return NULL;
	}
	AUTO_FREE keyed_vector spare = { 0 };
	TRY(vector_reserve(&spare, count));
	sort_by_digits(items, spare.items, count);
	return NULL;
}

struct opa_error *sort_by_key(void *items, size_t count, size_t item_size)
{
	if (is_sorted(items, count, item_size))
		return NULL;
	AUTO_FREE struct keyed *order = NULL;
	TRY(ALLOCATE(order, count));
	for (size_t i = 0; i < count; i++)
		order[i] = (struct keyed){ key_at(items, i, item_size), (uint32_t)i };
	TRY(sort_keyed(order, count));

	AUTO_FREE char_vector copy = { 0 };
	TRY(vector_append(&copy, items, count * item_size));
	for (size_t i = 0; i < count; i++)
		memcpy((char *)items + i * item_size, copy.items + order[i].item * item_size,
		       item_size);
	return NULL;
}
