/* Reducing a demangled C++ or Rust name to the path of its function. */
#include "common/cursor.h"
#include "common/vector.h"
#include "symbols/debug/demangle.h"

struct reduction {
	struct cursor rest;
	char_vector text;
	bool is_demangled; ///< Otherwise the name may be of any language, and must prove itself.
	bool is_foreign;   ///< It is neither C++ nor Rust, or its brackets do not pair.
	bool has_arguments;
	bool in_operator;    ///< Spaces are then part of the name, as in "operator new".
	unsigned open_paths; ///< Rust's "<Type as Trait>" and "<impl Type>", which stay.
	size_t name_start;   ///< After what may be a return type.
};

static bool is_letter(char letter)
{
	return isalnum((unsigned char)letter) || letter == '_' || letter == '$' || letter & 0x80;
}

static bool comes_next(const struct cursor *cursor, const char *text)
{
	return bytes_start_with(bytes_at(cursor->next, cursor->left), text);
}

static bool skip(struct cursor *cursor, const char *text)
{
	bool found = comes_next(cursor, text);
	cursor_skip(cursor, found ? strlen(text) : 0);
	return found;
}

static struct opa_bytes take_word(struct cursor *cursor)
{
	struct cursor ahead = *cursor;
	size_t size = 0;
	while (is_letter((char)cursor_u8(&ahead)))
		size++;
	return cursor_bytes(cursor, size);
}

/** The signs after the word "operator", whose brackets open and close nothing. */
static struct opa_bytes take_operator(struct cursor *cursor)
{
	static const char *const signs[] = { "()", "[]", "<=>", "<<=", ">>=", "->*", "<<",
					     ">>", "<=", ">=",	"->",  "<",   ">",   "\"\"" };
	for (size_t i = 0; i < ARRAY_SIZE(signs); i++)
		if (comes_next(cursor, signs[i]))
			return cursor_bytes(cursor, strlen(signs[i]));
	struct cursor ahead = *cursor;
	size_t size = 0;
	for (uint8_t sign; (sign = cursor_u8(&ahead)) && strchr("+-*/%^&|~!=,", sign);)
		size++;
	return cursor_bytes(cursor, size);
}

/** Steps over what follows an opening parenthesis. False if that is never closed. */
static bool skip_parentheses(struct cursor *cursor)
{
	size_t depth = 1;
	while (depth && cursor->left) {
		uint8_t mark = cursor_u8(cursor);
		depth += mark == '(';
		depth -= mark == ')';
	}
	return !depth;
}

/** Likewise for "<". Arguments can be expressions, such as "(1)<(2)", and Rust's "fn() -> T". */
static bool skip_arguments(struct cursor *cursor)
{
	size_t depth = 1;
	while (depth && cursor->left) {
		struct opa_bytes word = take_word(cursor);
		if (bytes_are(word, "operator"))
			take_operator(cursor);
		if (word.size || skip(cursor, "->"))
			continue;
		uint8_t mark = cursor_u8(cursor);
		depth += mark == '<';
		depth -= mark == '>';
		if (mark == '(' && skip_parentheses(cursor) && !skip(cursor, "<<"))
			skip(cursor, "<");
	}
	return !depth;
}

static void skip_qualifiers(struct cursor *cursor)
{
	while (skip(cursor, " const") || skip(cursor, " volatile") || skip(cursor, " restrict") ||
	       skip(cursor, " &&") || skip(cursor, " &"))
		continue;
}

static struct opa_error *keep(struct reduction *reduction, struct opa_bytes bytes)
{
	return vector_append(&reduction->text, bytes.data, bytes.size);
}

/** Takes a word with the brackets that belong to it, and keeps only the word. */
static struct opa_error *reduce_word(struct reduction *reduction, struct opa_bytes word)
{
	struct cursor *rest = &reduction->rest;
	TRY(keep(reduction, word));
	if (bytes_are(word, "operator")) {
		reduction->in_operator = true;
		TRY(keep(reduction, take_operator(rest)));
	} else if (reduction->in_operator && skip(rest, "[]")) {
		TRY(keep(reduction, bytes_of("[]")));
	}
	while (skip(rest, "[abi:"))
		cursor_until(rest, ']');

	// Rust writes "f::<T>", but "module::<impl Type>" is a step of the path.
	bool is_rust = reduction->is_demangled && !comes_next(rest, "::<impl ");
	if (skip(rest, "<") || (reduction->in_operator && skip(rest, " <")) ||
	    (is_rust && skip(rest, "::<"))) {
		reduction->has_arguments = true;
		reduction->is_foreign |= !skip_arguments(rest);
	}
	return NULL;
}

static struct opa_error *reduce_mark(struct reduction *reduction)
{
	struct cursor *rest = &reduction->rest;
	const char_vector *text = &reduction->text;
	if (skip(rest, "(anonymous namespace)::"))
		return NULL;
	if (skip(rest, "::"))
		return keep(reduction, bytes_of("::"));
	if (comes_next(rest, " [clone "))
		return keep(reduction, cursor_rest(rest));

	char mark = (char)cursor_u8(rest);
	if (mark == '(' && !reduction->open_paths && text->count &&
	    text->items[text->count - 1] != ' ') {
		reduction->is_foreign |= !skip_parentheses(rest);
		skip_qualifiers(rest);
		// What follows parameters is the name of something local to the function.
		reduction->is_foreign |= !reduction->is_demangled && rest->left &&
					 !comes_next(rest, "::") && !comes_next(rest, "#") &&
					 !comes_next(rest, " [clone ");
		return NULL;
	}
	reduction->open_paths += mark == '<';
	reduction->open_paths -= mark == '>' && reduction->open_paths;
	reduction->is_foreign |= !reduction->is_demangled && !strchr(" *&~{}#", mark);
	if (mark == ' ' && !reduction->in_operator && !comes_next(rest, "type#"))
		reduction->name_start = text->count + 1;
	return vector_push(&reduction->text, mark);
}

struct opa_error *name_shorten(struct arena *arena, struct opa_bytes name, bool is_demangled,
			       struct opa_bytes *ret)
{
	*ret = name;
	if (!memchr(name.data, '(', name.size) && !memchr(name.data, '<', name.size))
		return NULL;
	struct reduction reduction = { cursor_over(name, false), .is_demangled = is_demangled };
	struct opa_error *error = NULL;
	while (!error && reduction.rest.left && !reduction.is_foreign) {
		struct opa_bytes word = take_word(&reduction.rest);
		error = word.size ? reduce_word(&reduction, word) : reduce_mark(&reduction);
	}
	AUTO_FREE char_vector text = reduction.text;
	// Only a template has its return type in its name, and our demangler has left that out.
	size_t start = is_demangled ? 0 : reduction.name_start;
	if (error || reduction.is_foreign || start >= text.count ||
	    (start && !reduction.has_arguments))
		return error;
	return arena_copy(arena, bytes_at(text.items + start, text.count - start), ret);
}
