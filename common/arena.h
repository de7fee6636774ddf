/* Memory that is released all at once. A zeroed arena is empty and has no budget. */
#ifndef COMMON_ARENA_H
#define COMMON_ARENA_H

#include "common/bytes.h"
#include "common/error.h"

struct arena {
	struct arena_chunk *chunks;
	char *next;
	size_t left;
	size_t used;
	size_t budget;	  ///< Most bytes to hand out, or 0 for no limit.
	bool over_budget; ///< A request was refused for the budget, not for lack of memory.
};

/** Returns uninitialised memory aligned for any 64-bit value, or NULL. */
void *arena_allocate(struct arena *arena, size_t size);

/** Copies @p bytes, and puts a NUL after them. */
struct opa_error *arena_copy(struct arena *arena, struct opa_bytes bytes, struct opa_bytes *ret);

/** Formats a NUL-terminated string. */
struct opa_error *arena_format(struct arena *arena, struct opa_bytes *ret, const char *format, ...)
	PRINTF_LIKE(3);

/** Frees everything. The arena keeps its budget and can be used again. */
void arena_deinit(struct arena *arena);

#endif
