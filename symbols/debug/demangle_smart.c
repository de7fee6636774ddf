/* Shortening a demangled C++ name to what a programmer would have written. */
#include "common/cursor.h"
#include "common/vector.h"
#include "symbols/debug/demangle.h"

#include <ctype.h>

/** An opening bracket in the result so far. */
struct bracket {
	size_t name;	    ///< Where the word before it starts.
	size_t arguments;   ///< Just after it.
	size_t first_comma; ///< The number of commas that were pending before it.
	bool is_standard;
};

struct shortening {
	char_vector text;
	VECTOR(struct bracket) brackets;
	VECTOR(size_t) commas; ///< Those of the open brackets.
	size_t word;	       ///< Where the last word starts.
	bool in_std;	       ///< The qualified name that is being read began with "std::".
};

static void shortening_deinit(struct shortening *shortening)
{
	free(shortening->text.items);
	free(shortening->brackets.items);
	free(shortening->commas.items);
}

static struct opa_bytes slice(const struct shortening *shortening, size_t start, size_t end)
{
	while (start < end && shortening->text.items[start] == ' ')
		start++;
	while (end > start && shortening->text.items[end - 1] == ' ')
		end--;
	return bytes_at(shortening->text.items + start, end - start);
}

/** Whether @p argument is what a standard template takes by default, given its @p first. */
static bool is_default(struct opa_bytes template, struct opa_bytes first, struct opa_bytes argument)
{
	struct cursor cursor = cursor_over(argument, false);
	struct opa_bytes name = cursor_until(&cursor, '<'), inner = cursor_rest(&cursor);
	inner.size -= bytes_end_with(inner, " >") ? 2 : inner.size > 0;
	bool is_keyed = bytes_end_with(template, "map") || bytes_end_with(template, "set");
	if (is_keyed && bytes_are(name, "allocator"))
		return true;

	static const char *const defaults[][2] = {
		{ "vector", "allocator" },
		{ "list", "allocator" },
		{ "deque", "allocator" },
		{ "basic_", "allocator" },
		{ "_base", "allocator" },
		{ "basic_", "char_traits" },
		{ "map", "less" },
		{ "set", "less" },
		{ "unordered_", "hash" },
		{ "unordered_", "equal_to" },
		{ "stack", "deque" },
		{ "queue", "deque" },
		{ "priority_queue", "less" },
		{ "priority_queue", "vector" },
		{ "unique_ptr", "default_delete" },
	};
	for (size_t i = 0; i < ARRAY_SIZE(defaults); i++)
		if (bytes_are(name, defaults[i][1]) &&
		    (bytes_start_with(template, defaults[i][0]) ||
		     bytes_end_with(template, defaults[i][0])))
			return bytes_equal(inner, first);
	return false;
}

/** Drops default arguments from the end, and turns basic_string<char> and its like into string. */
static struct opa_error *close_standard(struct shortening *shortening, struct bracket bracket)
{
	char_vector *text = &shortening->text;
	const size_t *commas = shortening->commas.items;
	size_t count = shortening->commas.count;
	struct opa_bytes template = slice(shortening, bracket.name, bracket.arguments - 1);
	struct opa_bytes first =
		slice(shortening, bracket.arguments,
		      count > bracket.first_comma ? commas[bracket.first_comma] : text->count);
	while (count > bracket.first_comma &&
	       is_default(template, first, slice(shortening, commas[count - 1] + 1, text->count)))
		text->count = commas[--count];

	bool is_wide = bytes_are(first, "wchar_t");
	if (count > bracket.first_comma || !bytes_start_with(template, "basic_") ||
	    !(is_wide || bytes_are(first, "char")))
		return vector_push(text, '>');
	size_t size = template.size - strlen("basic_");
	text->items[bracket.name] = 'w';
	memmove(text->items + bracket.name + is_wide, template.data + strlen("basic_"), size);
	text->count = bracket.name + is_wide + size;
	return NULL;
}

static struct opa_error *take_punctuation(struct shortening *shortening, char mark)
{
	char_vector *text = &shortening->text;
	bool in_std = shortening->in_std;
	shortening->in_std &= mark == ':';
	if (mark == '<' || mark == '(') {
		struct bracket bracket = { shortening->word, text->count + 1,
					   shortening->commas.count, in_std && mark == '<' };
		TRY(vector_push(&shortening->brackets, bracket));
	} else if (mark == ',') {
		TRY(vector_push(&shortening->commas, text->count));
	} else if ((mark == '>' || mark == ')') && shortening->brackets.count) {
		struct bracket bracket = shortening->brackets.items[--shortening->brackets.count];
		TRY(bracket.is_standard && mark == '>' ? close_standard(shortening, bracket)
						       : vector_push(text, mark));
		shortening->commas.count = bracket.first_comma;
		shortening->word = text->count;
		return NULL;
	}
	return vector_push(text, mark);
}

static bool skip_prefix(struct cursor *cursor, const char *prefix)
{
	bool found = bytes_start_with(bytes_at(cursor->next, cursor->left), prefix);
	cursor_skip(cursor, found ? strlen(prefix) : 0);
	return found;
}

/** The brackets in an operator's name open and close nothing. */
static struct opa_bytes take_word(struct cursor *cursor)
{
	struct cursor ahead = *cursor;
	size_t size = 0;
	for (uint8_t letter; isalnum(letter = cursor_u8(&ahead)) || letter == '_';)
		size++;
	if (bytes_are(bytes_at(cursor->next, size), "operator")) {
		ahead = *cursor;
		cursor_skip(&ahead, size);
		for (uint8_t mark; (mark = cursor_u8(&ahead)) && strchr("<>=-,", mark);)
			size++;
	}
	return cursor_bytes(cursor, size);
}

struct opa_error *demangle_shorten(struct arena *arena, struct opa_bytes name,
				   struct opa_bytes *ret)
{
	AUTO(shortening_deinit) struct shortening shortening = { 0 };
	char_vector *text = &shortening.text;
	for (struct cursor cursor = cursor_over(name, false); cursor.left;) {
		if (skip_prefix(&cursor, "(anonymous namespace)::"))
			continue;
		bool is_qualified = text->count && text->items[text->count - 1] == ':';
		if (!is_qualified && skip_prefix(&cursor, "std::")) {
			shortening.in_std = true;
			shortening.word = text->count;
			continue;
		}
		struct opa_bytes word = take_word(&cursor);
		if (word.size) {
			shortening.word = text->count;
			TRY(vector_append(text, word.data, word.size));
		} else {
			TRY(take_punctuation(&shortening, (char)cursor_u8(&cursor)));
		}
	}
	return arena_copy(arena, bytes_at(text->items, text->count), ret);
}
