#include "common/text.h"

#include "common/cursor.h"
#include "common/input.h"

#include <iconv.h>
#include <wchar.h>

#define ESCAPE_SIZE (sizeof("\\xNN") - 1)

/** Controls, line separators, overrides of the writing direction, and non-characters. */
static bool is_unsafe(uint32_t code)
{
	return code < 0xa0 || (code >= 0x2028 && code <= 0x202e) ||
	       (code >= 0x2066 && code <= 0x2069) || code == 0xfffe || code == 0xffff ||
	       code > 0x10ffff;
}

/** The length of the first character if it can be shown, else 0. */
static size_t printable_length(struct opa_bytes bytes, const char *reserved)
{
	unsigned char first = (unsigned char)bytes.data[0];
	if (first < 0x80)
		return first >= ' ' && first != 0x7f && !(*reserved && strchr(reserved, first));

	// Unlike mbrtowc(), iconv() needs no locale, which a small board may not have.
	iconv_t decoder = iconv_open("WCHAR_T", "UTF-8");
	if ((intptr_t)decoder == -1)
		return 0;
	wchar_t code = 0;
	char *from = (char *)bytes.data, *to = (char *)&code;
	size_t from_left = bytes.size < 4 ? bytes.size : 4, to_left = sizeof(code);
	iconv(decoder, &from, &from_left, &to, &to_left);
	iconv_close(decoder);
	return is_unsafe((uint32_t)code) ? 0 : (size_t)(from - bytes.data);
}

/** Takes the bytes that can be shown as they are. If any are left, the next needs escaping. */
static struct opa_bytes take_printable(struct cursor *cursor, const char *reserved)
{
	size_t size = 0;
	for (size_t length = 1; length && size < cursor->left; size += length)
		length = printable_length(bytes_at(cursor->next + size, cursor->left - size),
					  reserved);
	return cursor_bytes(cursor, size);
}

struct opa_error *text_escape(struct arena *arena, struct opa_bytes bytes, const char *reserved,
			      const char **ret)
{
	struct cursor cursor = cursor_over(bytes, false);
	struct opa_bytes plain = take_printable(&cursor, reserved);
	char *text = arena_allocate(arena, plain.size + cursor.left * ESCAPE_SIZE + 1);
	if (!text)
		return error_no_memory();

	char *end = mempcpy(text, plain.data, plain.size);
	while (cursor.left) {
		end += sprintf(end, "\\x%02x", cursor_u8(&cursor));
		plain = take_printable(&cursor, reserved);
		end = mempcpy(end, plain.data, plain.size);
	}
	*end = '\0';
	*ret = text;
	return NULL;
}

void text_print(FILE *out, struct opa_bytes bytes)
{
	for (struct cursor cursor = cursor_over(bytes, false); cursor.left;) {
		struct opa_bytes plain = take_printable(&cursor, "");
		fwrite(plain.data, 1, plain.size, out);
		if (cursor.left)
			fprintf(out, "\\x%02x", cursor_u8(&cursor));
	}
}

struct opa_error *text_hex(struct arena *arena, struct opa_bytes bytes, const char **ret)
{
	char *text = arena_allocate(arena, 2 * bytes.size + 1);
	if (!text)
		return error_no_memory();
	text[0] = '\0';
	for (size_t i = 0; i < bytes.size; i++)
		sprintf(text + 2 * i, "%02x", (unsigned char)bytes.data[i]);
	*ret = text;
	return NULL;
}

static bool needs_quotes(struct opa_bytes argument)
{
	for (size_t i = 0; i < argument.size; i++)
		if (strchr(" \t\n!\"#$&'()*;<>?[\\]^`{|}~", argument.data[i]))
			return true;
	return argument.size == 0;
}

static struct opa_error *append_argument(char_vector *line, struct opa_bytes argument)
{
	if (!needs_quotes(argument))
		return vector_append(line, argument.data, argument.size);
	TRY(vector_push(line, '\''));
	for (size_t i = 0; i < argument.size; i++) {
		if (argument.data[i] == '\'')
			TRY(vector_append(line, "'\\'", 3));
		TRY(vector_push(line, argument.data[i]));
	}
	return vector_push(line, '\'');
}

struct opa_error *text_command(struct arena *arena, struct opa_bytes arguments, const char **ret)
{
	AUTO_FREE char_vector line = { 0 };
	for (struct cursor cursor = cursor_over(arguments, false); cursor.left;) {
		if (line.count)
			TRY(vector_push(&line, ' '));
		TRY(append_argument(&line, cursor_until(&cursor, '\0')));
	}
	return text_escape(arena, bytes_in(&line), "", ret);
}

const char *text_decimal(struct number_text *room, int64_t value)
{
	char *start = &room->text[sizeof(room->text) - 1];
	uint64_t rest = value < 0 ? -(uint64_t)value : (uint64_t)value;
	*start = '\0';
	do
		*--start = (char)('0' + rest % 10);
	while (rest /= 10);
	if (value < 0)
		*--start = '-';
	return start;
}

const char *text_address(struct number_text *room, uint64_t value)
{
	char *start = &room->text[sizeof(room->text) - 1];
	*start = '\0';
	do
		*--start = "0123456789abcdef"[value % 16];
	while (value /= 16);
	*--start = 'x';
	*--start = '0';
	return start;
}
