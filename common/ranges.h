/* Finding the range that holds an address, among ranges that may nest or overlap. */
#ifndef COMMON_RANGES_H
#define COMMON_RANGES_H

#include "common/vector.h"

struct range {
	uint64_t start;
	uint64_t size;
	uint32_t group; ///< Ranges of different groups never meet: an image, for instance.
	uint32_t value;
};

typedef VECTOR(struct range) range_vector;

/**
 * Sorts the ranges and cuts them into pieces that do not overlap. An address goes to the range
 * that starts last, then to the shortest, then to the one with the lowest value.
 */
struct opa_error *ranges_flatten(range_vector *ranges);

/** The flattened piece that holds an address, or NULL. */
const struct range *ranges_find(const range_vector *ranges, uint32_t group, uint64_t address);

/** The first flattened piece of @p group that is not wholly before @p address, or NULL. */
const struct range *ranges_first_from(const range_vector *ranges, uint32_t group, uint64_t address);

#endif
