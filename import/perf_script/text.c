#include "import/perf_script/text.h"

#include "common/cursor.h"
#include "common/sixteen_bytes.h"

#include <sys/param.h>

enum {
	BLOCK_SIZE = 1 << 20,
	/** A newline, and a blank line that may end as on Windows. */
	BREAK_SIZE = 3,
};

/** The size of the blank line after the newline at @p at, or 0. */
static size_t blank_after(const char *at)
{
	return at[1] == '\n' ? 1 : at[1] == '\r' && at[2] == '\n' ? 2 : 0;
}

/** Marks each of 16 bytes that is a newline before something other than a frame's tab. */
static two_words mark_breaks(const char *at)
{
	return (two_words)(*(const sixteen_bytes *)at == '\n') &
	       ~(two_words)(*(const sixteen_bytes *)(at + 1) == '\t');
}

/** Inlined among calls, it would load its constants again for every 16 bytes. */
static __attribute__((noinline)) const char *skip_frames(const char *at, const char *end)
{
	for (; end - at >= 64; at += 64) {
		two_words marks = mark_breaks(at) | mark_breaks(at + 16) | mark_breaks(at + 32) |
				  mark_breaks(at + 48);
		if (marks[0] | marks[1])
			break;
	}
	return at;
}

/** The first such newline, or @p end. */
static const char *find_break(const char *at, const char *end)
{
	while (at < end) {
		at = skip_frames(at, end);
		const char *stop = at + MIN(end - at, 64);
		for (; (at = memchr(at, '\n', (size_t)(stop - at))); at++)
			if (at[1] != '\t')
				return at;
		at = stop;
	}
	return end;
}

/** Of @p lines, all but the first start with a tab. */
static struct opa_error *add_chain(struct script_text *text, struct opa_bytes lines, uint64_t end)
{
	// The leaf is left out, since far more samples share all their callers than the leaf too.
	struct cursor callers = cursor_over(lines, false);
	cursor_until(&callers, '\n');
	cursor_until(&callers, '\n');
	size_t size = callers.left + 1;
	return ending_numbers_add(&text->numbers, bytes_at(lines.data + lines.size - size, size),
				  end - size);
}

/** Reads whole paragraphs, as far as there are any. Each piece is searched while it is in cache. */
static struct opa_error *read_paragraphs(struct script_text *text, char_vector *block)
{
	block->count = 0;
	TRY(vector_append(block, text->left_over.items, text->left_over.count));
	size_t searched = 0, heading = 0, whole = 0;
	bool has_more = true;
	while (has_more && block->count < BLOCK_SIZE) {
		TRY(input_move(text->source, block, &has_more));
		const char *end = block->items + block->count - MIN(block->count, BREAK_SIZE - 1U);
		for (const char *at = block->items + searched; (at = find_break(at, end)) < end;
		     at++) {
			size_t line = (size_t)(at - block->items) + 1;
			if (blank_after(at)) {
				TRY(add_chain(text,
					      bytes_at(block->items + heading, line - heading),
					      text->offset + line));
				whole = line + blank_after(at);
			}
			heading = line;
		}
		searched = (size_t)(end - block->items);
	}
	size_t kept = has_more && whole ? whole : block->count;
	text->left_over.count = 0;
	TRY(vector_append(&text->left_over, block->items + kept, block->count - kept));
	block->count = kept;
	text->offset += kept;
	return NULL;
}

static struct opa_error *read_block(void *context, unsigned place, bool *ret)
{
	struct script_text *text = context;
	struct text_block *block = &text->blocks[place];
	TRY(read_paragraphs(text, &block->bytes));
	*ret = block->bytes.count;
	return ending_numbers_take(&text->numbers, &block->chains);
}

static struct opa_error *take_block(void *context, char_vector *buffer)
{
	struct script_text *text = context;
	unsigned place;
	text->chains = NULL;
	TRY(producer_take(&text->producer, &place));
	if (place == PRODUCER_PLACES) {
		text->lines.fault = text->source->fault;
		return NULL;
	}
	struct text_block *block = &text->blocks[place];
	text->chains = &block->chains;
	text->place = 0;
	// After a whole paragraph nothing is left in the buffer, and nothing need be copied.
	if (buffer->count)
		return vector_append(buffer, block->bytes.items, block->bytes.count);
	char_vector empty = *buffer;
	*buffer = block->bytes;
	block->bytes = empty;
	return NULL;
}

void script_text_init(struct script_text *text, struct input *source)
{
	*text = (struct script_text){ .lines = input_from(-1, source->name),
				      .source = source,
				      .numbers = ending_numbers_empty() };
	text->lines.decoder = (struct input_decoder){ take_block, text };
	producer_start(&text->producer, read_block, text);
}

void script_text_deinit(struct script_text *text)
{
	producer_deinit(&text->producer);
	input_deinit(&text->lines);
	ending_numbers_deinit(&text->numbers);
	for (unsigned i = 0; i < PRODUCER_PLACES; i++) {
		free(text->blocks[i].bytes.items);
		free(text->blocks[i].chains.items);
	}
	free(text->left_over.items);
}

const struct chain_endings *script_text_chain(struct script_text *text, size_t later)
{
	const chain_endings_vector *chains = text->chains;
	if (!chains || text->lines.lines_end_in_returns)
		return NULL;
	while (text->place < chains->count && chains->items[text->place].end < text->lines.offset)
		text->place++;
	return text->place + later < chains->count ? &chains->items[text->place + later] : NULL;
}
