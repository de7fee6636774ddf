/* Sorting by a number, in time that grows only as the items do. */
#ifndef COMMON_SORT_H
#define COMMON_SORT_H

#include "common/vector.h"

/** The cheapest thing to sort: a key, and the number of whatever has it. */
struct keyed {
	uint64_t key;
	uint32_t item;
};

typedef VECTOR(struct keyed) keyed_vector;

/** Sorts fewer than 2^32 items. Ties keep their order. */
struct opa_error *sort_keyed(struct keyed *items, size_t count);

/** The same for any items whose first member is their key, a uint64_t. */
struct opa_error *sort_by_key(void *items, size_t count, size_t item_size);

#define vector_sort_by_key(v) sort_by_key((v)->items, (v)->count, sizeof(*(v)->items))

#endif
