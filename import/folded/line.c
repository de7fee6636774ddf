#include "import/folded/line.h"

#define DIGITS "0123456789"
/** With the mark that DOS programs end a file with. */
#define SPACE " \t\r\f\x1a"

enum {
	/** A lone frame with this many spaces, and no sign of code, is taken for a sentence. */
	SENTENCE_SPACES = 3,
	THOUSANDS_DIGITS = 3,
};

static bool is_among(char c, const char *set)
{
	return c && strchr(set, c);
}

static size_t count_among(struct opa_bytes text, const char *set)
{
	size_t count = 0;
	for (size_t i = 0; i < text.size; i++)
		count += is_among(text.data[i], set);
	return count;
}

static struct opa_bytes trim_end(struct opa_bytes text)
{
	while (text.size && is_among(text.data[text.size - 1], SPACE))
		text.size--;
	return text;
}

/** Removes the last word from @p text, with the space before it. */
static struct opa_bytes take_last_word(struct opa_bytes *text)
{
	size_t start = text->size;
	while (start && !is_among(text->data[start - 1], SPACE))
		start--;
	struct opa_bytes word = bytes_at(text->data + start, text->size - start);
	*text = trim_end(bytes_at(text->data, start));
	return word;
}

static bool looks_like_number(struct opa_bytes word)
{
	return count_among(word, DIGITS) && count_among(word, DIGITS "+-.,'_eE") == word.size &&
	       is_among(word.data[0], DIGITS "+-.");
}

static bool parse_count(struct opa_bytes word, int64_t *ret)
{
	struct cursor cursor = cursor_over(word, false);
	bool negative = bytes_start_with(word, "-");
	cursor_skip(&cursor, negative || bytes_start_with(word, "+"));
	struct opa_bytes whole = cursor_until(&cursor, '.'), fraction = cursor_rest(&cursor);
	// In much of the world, 5.000 is five thousand.
	bool ambiguous = fraction.size == THOUSANDS_DIGITS && whole.size <= THOUSANDS_DIGITS;
	uint64_t value;
	if (ambiguous || count_among(fraction, "0") != fraction.size ||
	    !parse_number(whole, 10, &value) || value > INT64_MAX)
		return false;
	*ret = negative ? -(int64_t)value : (int64_t)value;
	return true;
}

struct folded_line folded_parse_line(struct opa_bytes text)
{
	struct cursor cursor = cursor_over(trim_end(bytes_without_mark(text)), false);
	bool indented = cursor.left && is_among(*cursor.next, SPACE);
	while (cursor.left && is_among(*cursor.next, SPACE))
		cursor_skip(&cursor, 1);
	struct folded_line line = { .stack = cursor_rest(&cursor) };
	if (!line.stack.size)
		return line;

	line.is_comment = bytes_start_with(line.stack, "#");
	line.count_text = take_last_word(&line.stack);
	if (!looks_like_number(line.count_text) || !(line.stack.size || indented))
		line.kind = FOLDED_NO_COUNT;
	else
		line.kind =
			parse_count(line.count_text, &line.count) ? FOLDED_STACK : FOLDED_BAD_COUNT;
	struct opa_bytes shorter = line.stack;
	line.has_two_counts = looks_like_number(take_last_word(&shorter)) && shorter.size;
	return line;
}

bool folded_has_callers(struct opa_bytes stack)
{
	for (size_t i = 1; i < stack.size; i++)
		if (stack.data[i - 1] == ';' && !is_among(stack.data[i], SPACE))
			return true;
	return false;
}

/** Whether a line with no semicolon could be a function's name, and not prose or a table. */
static bool could_be_name(struct opa_bytes text)
{
	if (count_among(text, DIGITS SPACE "+-.,:") == text.size)
		return !text.size;
	if (is_among(text.data[text.size - 1], ":=,"))
		return false;
	return count_among(text, SPACE) < SENTENCE_SPACES || count_among(text, "(<[");
}

bool folded_starts_here(struct opa_bytes start, bool is_cut)
{
	size_t stacks = 0, names = 0, others = 0;
	for (struct cursor lines = cursor_over(start, false); lines.left;) {
		struct cursor pieces = cursor_over(cursor_until(&lines, '\n'), false);
		while (pieces.left) {
			struct opa_bytes text = cursor_until(&pieces, '\r');
			struct folded_line line = folded_parse_line(text);
			if (line.is_comment || line.kind == FOLDED_BLANK)
				continue;
			bool has_frames = count_among(text, ";");
			// One deep stack can be longer than all that there is to see.
			if (is_cut && text.data + text.size == start.data + start.size)
				stacks += !stacks && !names && has_frames &&
					  !count_among(text, "\"\1\2\3\4\5\6") &&
					  !memchr(text.data, '\0', text.size);
			else if (line.kind == FOLDED_NO_COUNT)
				others++;
			else if (has_frames)
				stacks++;
			else
				++*(could_be_name(line.stack) ? &names : &others);
		}
	}
	if (stacks)
		return stacks + names >= others;
	return names > others && !memchr(start.data, '\0', start.size) &&
	       (!others || names >= 4 * others);
}
