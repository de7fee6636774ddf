#include "common/cursor.h"

static bool is_blank(char c)
{
	return c == ' ' || c == '\t';
}

struct opa_bytes cursor_field(struct cursor *cursor)
{
	while (cursor->left && is_blank(*cursor->next))
		cursor_skip(cursor, 1);
	size_t size = 0;
	while (size < cursor->left && !is_blank(cursor->next[size]))
		size++;
	return cursor_bytes(cursor, size);
}

/** Without branches, since an address's digits and letters come in no pattern. */
static unsigned digit_value(uint8_t c)
{
	uint8_t digit = (uint8_t)(c - '0'), letter = (uint8_t)((c | ('a' - 'A')) - 'a');
	unsigned as_letter = letter < 6 ? letter + 10U : UINT8_MAX;
	return digit < 10 ? digit : as_letter;
}

// strtoull() would need a terminator, and accepts signs and leading space.
bool parse_number(struct opa_bytes text, unsigned base, uint64_t *ret)
{
	struct cursor cursor = cursor_over(text, false);
	if (base == 16 && (bytes_start_with(text, "0x") || bytes_start_with(text, "0X")))
		cursor_skip(&cursor, 2);
	if (!cursor.left)
		return false;

	uint64_t value = 0;
	while (cursor.left) {
		unsigned digit = digit_value(cursor_u8(&cursor));
		if (digit >= base || __builtin_mul_overflow(value, base, &value) ||
		    __builtin_add_overflow(value, digit, &value))
			return false;
	}
	*ret = value;
	return true;
}
