/*
 * The code that a JIT compiler has announced, by address, with the one rule for overlaps: later
 * code takes the addresses that it covers, and earlier code keeps the rest. Addresses that a
 * function of another name has ever had are marked as reused, since a sample there may belong to
 * either. Adding and finding take logarithmic time. Zeroed means empty.
 */
#ifndef SYMBOLS_NAME_CODE_MAP_H
#define SYMBOLS_NAME_CODE_MAP_H

#include "common/intern.h"
#include "format/model.h"

/** The addresses that an announced function still has, or one stretch of them. */
struct code_range {
	uint64_t start;
	uint64_t end;
	struct opa_bytes name;
	uint32_t entry; ///< The caller's own number for the function.
	bool reuses;
};

struct code_map {
	void *tree; ///< Of ranges that never overlap, for tsearch().
	struct string_pool names;
};

void code_map_deinit(struct code_map *map);

/** Adds a copy of @p code, and tells whether it took the place of a function of another name. */
struct opa_error *code_map_add(struct code_map *map, struct code_range code, bool *ret);

/** A range that has any address from @p first to @p last, or NULL. Adding code may free it. */
const struct code_range *code_map_overlap(const struct code_map *map, uint64_t first,
					  uint64_t last);

/** Like code_map_overlap(), but gives the lowest such range. */
const struct code_range *code_map_first_overlap(const struct code_map *map, uint64_t first,
						uint64_t last);

/** Frees one of the map's ranges. */
void code_map_remove(struct code_map *map, const struct code_range *range);

static inline const struct code_range *code_map_find(const struct code_map *map, uint64_t address)
{
	return code_map_overlap(map, address, address);
}

/** The range of @p size bytes from @p start, cut off at the end of the addresses. */
static inline struct code_range code_range_of(uint64_t start, uint64_t size, struct opa_bytes name)
{
	return (struct code_range){ start, size > UINT64_MAX - start ? UINT64_MAX : start + size,
				    .name = name };
}

/** Adds @p range to @p image as a symbol, which is ambiguous if the range reuses addresses. */
struct opa_error *code_range_add_symbol(const struct code_range *range, struct opa_profile *profile,
					opa_index image, opa_index *ret);

#endif
