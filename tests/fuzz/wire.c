/* Changing protobuf messages field by field: most changes of bytes would spoil a length. */
#include "tests/fuzz/target.h"

#include <sys/param.h>

enum {
	TYPE_MASK = 7,
	VARINT = 0,
	WITH_LENGTH = 2,
	FIELD_NUMBERS = 25,
	MAX_GROWTH = 32,
};

static uint64_t take_varint(struct cursor *cursor)
{
	uint64_t value = 0;
	for (unsigned shift = 0, byte = 0x80; byte & 0x80 && shift < 64; shift += 7) {
		byte = cursor_u8(cursor);
		value += (uint64_t)(byte % 0x80) << shift;
	}
	return value;
}

static void put_varint(char_vector *out, uint64_t value)
{
	for (; value >= 0x80; value >>= 7)
		OK(vector_push(out, (char)(value | 0x80)));
	OK(vector_push(out, (char)value));
}

bool wire_take(struct cursor *message, struct wire_field *ret)
{
	struct cursor rest = *message;
	*ret = (struct wire_field){ .tag = take_varint(&rest) };
	unsigned type = ret->tag & TYPE_MASK;
	ret->number = take_varint(&rest);
	ret->content = cursor_bytes(&rest, type == WITH_LENGTH ? ret->number : 0);
	if (rest.overrun || ret->tag == type || (type != VARINT && type != WITH_LENGTH))
		return false;
	ret->whole = cursor_bytes(message, message->left - rest.left);
	return true;
}

static void put_field(char_vector *out, struct wire_field field)
{
	bool has_length = (field.tag & TYPE_MASK) == WITH_LENGTH;
	put_varint(out, field.tag);
	put_varint(out, has_length ? field.content.size : field.number);
	OK(vector_append(out, field.content.data, field.content.size));
}

static uint64_t other_number(uint64_t number, uint64_t *state)
{
	switch (random_below(state, 4)) {
	case 0:
		return random_below(state, 8);
	case 1:
		return number + random_below(state, 9) - 4;
	case 2:
		return (UINT64_C(2) << random_below(state, 64)) + random_below(state, 4) - 2;
	default:
		return random_next(state) >> random_below(state, 64);
	}
}

/** Puts nothing, a changed field, or the field and another in the place of @p field. */
// NOLINTNEXTLINE(misc-no-recursion): messages nest.
static void replace_field(struct wire_field field, byte_mutator *mutate_bytes, uint64_t *state,
			  char_vector *out)
{
	AUTO_FREE char_vector content = { 0 };
	uint64_t other_tag = (1 + random_below(state, FIELD_NUMBERS)) << 3;
	switch (random_below(state, 24)) {
	case 0:
		return;
	case 1:
		put_field(out, field);
		break;
	case 2:
		put_field(out, field);
		field.tag = other_tag | (field.tag & TYPE_MASK);
		break;
	case 3:
		put_field(out, field);
		field = (struct wire_field){ .tag = 8 * (1 + other_tag / 8 % 4),
					     .number = other_number(0, state) };
		break;
	default:
		field.number = other_number(field.number, state);
		if ((field.tag & TYPE_MASK) == WITH_LENGTH)
			wire_mutate(field.content, mutate_bytes, state, &content);
		field.content = bytes_in(&content);
	}
	put_field(out, field);
}

// NOLINTNEXTLINE(misc-no-recursion)
void wire_mutate(struct opa_bytes message, byte_mutator *mutate_bytes, uint64_t *state,
		 char_vector *ret)
{
	// Larger fields are chosen more often, but small ones are not starved.
	struct cursor fields = cursor_over(message, false);
	struct wire_field field, chosen = { 0 };
	for (uint32_t total = 0; wire_take(&fields, &field);) {
		uint32_t weight = 8 + (uint32_t)MIN(field.whole.size, 200);
		if (random_below(state, total += weight) < weight)
			chosen = field;
	}
	size_t start = ret->count;
	if (fields.left || !chosen.tag || !random_below(state, 32)) {
		OK(vector_append(ret, message.data, message.size));
		OK(vector_resize(ret, ret->count + MAX_GROWTH));
		ret->count = start + mutate_bytes((uint8_t *)ret->items + start, message.size,
						  message.size + MAX_GROWTH);
		return;
	}
	fields = cursor_over(message, false);
	struct opa_bytes before = cursor_bytes(&fields, (size_t)(chosen.whole.data - message.data));
	cursor_skip(&fields, chosen.whole.size);
	OK(vector_append(ret, before.data, before.size));
	replace_field(chosen, mutate_bytes, state, ret);
	OK(vector_append(ret, fields.next, fields.left));
}
