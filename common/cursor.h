/*
 * The one way to parse bytes. A read past the end gives zeros and sets `overrun`, which stays
 * set, so a parser reads a whole structure and checks once.
 */
#ifndef COMMON_CURSOR_H
#define COMMON_CURSOR_H

#include "common/bytes.h"

#include <endian.h>

#define HOST_IS_BIG_ENDIAN (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__)

struct cursor {
	const char *next;
	size_t left;
	bool big_endian;
	bool overrun;
};

static inline struct cursor cursor_over(struct opa_bytes bytes, bool big_endian)
{
	return (struct cursor){ bytes.data, bytes.size, big_endian, false };
}

/** Takes @p size bytes, or none if there are too few. */
static inline struct opa_bytes cursor_bytes(struct cursor *cursor, uint64_t size)
{
	if (size > cursor->left) {
		cursor->overrun = true;
		cursor->left = 0;
		return bytes_at(NULL, 0);
	}
	struct opa_bytes taken = bytes_at(cursor->next, (size_t)size);
	if (size) {
		cursor->next += size;
		cursor->left -= (size_t)size;
	}
	return taken;
}

/** Takes @p count items of @p item_size bytes, both of which may come from the input. */
static inline struct opa_bytes cursor_array(struct cursor *cursor, uint64_t count,
					    uint64_t item_size)
{
	uint64_t size;
	return cursor_bytes(cursor,
			    __builtin_mul_overflow(count, item_size, &size) ? UINT64_MAX : size);
}

static inline void cursor_skip(struct cursor *cursor, uint64_t size)
{
	cursor_bytes(cursor, size);
}

static inline struct opa_bytes cursor_rest(struct cursor *cursor)
{
	return cursor_bytes(cursor, cursor->left);
}

static inline uint8_t cursor_u8(struct cursor *cursor)
{
	struct opa_bytes raw = cursor_bytes(cursor, 1);
	return raw.size ? (uint8_t)raw.data[0] : 0;
}

#define CURSOR_DEFINE_READ(bits)                                                                   \
	static inline uint##bits##_t cursor_u##bits(struct cursor *cursor)                         \
	{                                                                                          \
		uint##bits##_t value = 0;                                                          \
		struct opa_bytes raw = cursor_bytes(cursor, sizeof(value));                        \
		if (raw.size)                                                                      \
			memcpy(&value, raw.data, sizeof(value));                                   \
		return cursor->big_endian ? be##bits##toh(value) : le##bits##toh(value);           \
	}

CURSOR_DEFINE_READ(16)
CURSOR_DEFINE_READ(32)
CURSOR_DEFINE_READ(64)

/** Reads an address or a long of a machine with @p bits (32 or 64) in its words. */
static inline uint64_t cursor_word(struct cursor *cursor, unsigned bits)
{
	return bits == 64 ? cursor_u64(cursor) : cursor_u32(cursor);
}

/** Reads 7 bits from each byte, lowest first, up to one that has its top bit clear. */
static inline uint64_t cursor_uleb(struct cursor *cursor)
{
	uint64_t value = 0;
	for (unsigned shift = 0; shift < 64; shift += 7) {
		uint8_t byte = cursor_u8(cursor);
		value |= (uint64_t)(byte & 0x7f) << shift;
		if (byte < 0x80)
			return value;
	}
	cursor_skip(cursor, UINT64_MAX);
	return 0;
}

/** Takes the bytes before the next @p separator, or all that are left, and steps over it. */
static inline struct opa_bytes cursor_until(struct cursor *cursor, char separator)
{
	// NOLINTNEXTLINE(clang-analyzer-core.NonNullParamChecker): next is set if any are left.
	const char *found = cursor->left ? memchr(cursor->next, separator, cursor->left) : NULL;
	if (!found)
		return cursor_rest(cursor);
	struct opa_bytes taken = cursor_bytes(cursor, (size_t)(found - cursor->next));
	cursor_skip(cursor, 1);
	return taken;
}

static inline bool is_field_separator(char c)
{
	return c == ' ' || c == '\t';
}

/** Takes the next run of bytes that are neither space nor tab. Empty when there is none. */
static inline struct opa_bytes cursor_field(struct cursor *cursor)
{
	size_t start = 0;
	// NOLINTNEXTLINE(clang-analyzer-core.NullDereference): next is set if any are left.
	while (start < cursor->left && is_field_separator(cursor->next[start]))
		start++;
	size_t end = start;
	while (end < cursor->left && !is_field_separator(cursor->next[end]))
		end++;
	cursor_skip(cursor, start);
	return cursor_bytes(cursor, end - start);
}

/** Parses all of @p text as an unsigned number in @p base 10 or 16 ("0x" is optional). */
bool parse_number(struct opa_bytes text, unsigned base, uint64_t *ret);

#endif
