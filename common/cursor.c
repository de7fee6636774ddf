#include "common/cursor.h"

enum {
	/** So many cannot overflow. */
	SAFE_DIGITS = 16,
};

/** Without branches, since an address's digits and letters come in no pattern. */
static unsigned digit_value(uint8_t c)
{
	uint8_t digit = (uint8_t)(c - '0'), letter = (uint8_t)((c | ('a' - 'A')) - 'a');
	unsigned as_letter = letter < 6 ? letter + 10U : UINT8_MAX;
	return digit < 10 ? digit : as_letter;
}

/** Inlined, it has a constant base. */
static inline __attribute__((always_inline)) bool parse_digits(struct opa_bytes text, unsigned base,
							       uint64_t *ret)
{
	uint64_t value = 0;
	for (size_t i = 0; i < text.size; i++) {
		unsigned digit = base == 10 ? (uint8_t)(text.data[i] - '0')
					    : digit_value((uint8_t)text.data[i]);
		if (digit >= base || (i >= SAFE_DIGITS && value > (UINT64_MAX - digit) / base))
			return false;
		value = value * base + digit;
	}
	if (text.size)
		*ret = value;
	return text.size;
}

// strtoull() would need a terminator, and accepts signs and leading space.
bool parse_number(struct opa_bytes text, unsigned base, uint64_t *ret)
{
	if (base == 10)
		return parse_digits(text, 10, ret);
	if (bytes_start_with(text, "0x") || bytes_start_with(text, "0X"))
		text = bytes_at(text.data + 2, text.size - 2);
	return parse_digits(text, 16, ret);
}
