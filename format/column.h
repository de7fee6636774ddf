/* Making the message for a column of numbers. See "Columns" in spec/format.md. */
#ifndef FORMAT_COLUMN_H
#define FORMAT_COLUMN_H

#include "common/arena.h"
#include "spec/archive.pb-c.h"

/** Builds the message in @p arena, or gives NULL if every value is 0. Overwrites @p values. */
struct opa_error *column_encode(struct arena *arena, uint64_t *values, size_t count,
				Oparchive__Column **ret);

enum {
	VARINT_BITS = 7,
	VARINT_MORE = 0x80,
	MAX_VARINT_SIZE = 10,
};

/** Gives the end of what it wrote. */
static inline char *put_varint(char *at, uint64_t value)
{
	for (; value >= VARINT_MORE; value >>= VARINT_BITS)
		*at++ = (char)(value | VARINT_MORE);
	*at = (char)value;
	return at + 1;
}

static inline uint64_t zigzag(uint64_t value)
{
	return value << 1 ^ -(value >> 63);
}

static inline uint64_t unzigzag(uint64_t code)
{
	return code >> 1 ^ -(code & 1);
}

/** Turns the parents of rows numbered from @p first into small codes, in place. */
struct opa_error *parents_encode(uint64_t *values, size_t count, uint32_t first);

#endif
