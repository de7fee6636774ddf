#include "import/perf_script/text.h"

#include <sys/param.h>

enum {
	BLOCK_SIZE = 2 << 20,
	MAX_ENDINGS = 256,
	/** A newline, and a blank line that may end as on Windows. */
	BREAK_SIZE = 3,
};

typedef uint8_t sixteen_bytes __attribute__((vector_size(16), aligned(1), may_alias));
typedef uint64_t two_words __attribute__((vector_size(16)));

/** The size of the blank line after a newline at @p at, or 0. */
static size_t blank_after(const char *at)
{
	if (at[0] != '\n')
		return 0;
	return at[1] == '\n' ? 1 : at[1] == '\r' && at[2] == '\n' ? 2 : 0;
}

/** Marks each of 16 bytes that is a newline before something other than a frame's tab. */
static two_words mark_breaks(const char *at)
{
	return (two_words)(*(const sixteen_bytes *)at == '\n') &
	       ~(two_words)(*(const sixteen_bytes *)(at + 1) == '\t');
}

static bool may_have_break(const char *at)
{
	two_words marks = mark_breaks(at) | mark_breaks(at + 16) | mark_breaks(at + 32) |
			  mark_breaks(at + 48);
	return marks[0] | marks[1];
}

/** The first newline before a blank line, or @p end. memmem() takes ten times as long. */
static const char *find_break(const char *at, const char *end)
{
	while (at < end) {
		while (end - at >= 64 && !may_have_break(at))
			at += 64;
		const char *stop = at + MIN(end - at, 64);
		for (; (at = memchr(at, '\n', (size_t)(stop - at))); at++)
			if (blank_after(at))
				return at;
		at = stop;
	}
	return end;
}

/** Most of a paragraph's ending is the last one's, and comparing is far quicker than hashing. */
static struct opa_error *repeat_endings(struct script_text *text, const struct paragraph *last,
					const struct paragraph *paragraph)
{
	const char *last_step = text->block.items + (last->end - text->offset);
	const char *step = text->block.items + (paragraph->end - text->offset);
	for (uint32_t i = 0; i < MIN(last->ending_count, paragraph->ending_count); i++) {
		last_step -= ENDING_STEP;
		step -= ENDING_STEP;
		if (memcmp(step, last_step, ENDING_STEP) != 0)
			break;
		struct fingerprint same = text->next.endings.items[last->first_ending + i];
		TRY(vector_push(&text->next.endings, same));
	}
	return NULL;
}

static struct opa_error *add_paragraph(struct script_text *text, size_t start, size_t end)
{
	struct paragraphs *next = &text->next;
	struct paragraph paragraph = { text->offset + end, (uint32_t)next->endings.count,
				       (uint32_t)MIN((end - start) / ENDING_STEP, MAX_ENDINGS) };
	if (next->list.count)
		TRY(repeat_endings(text, &next->list.items[next->list.count - 1], &paragraph));
	size_t steps = next->endings.count - paragraph.first_ending;
	// That of the ending so far, and that of the step before it.
	struct fingerprint pair[2] = { 0 };
	if (steps)
		pair[0] = next->endings.items[next->endings.count - 1];
	while (++steps <= paragraph.ending_count) {
		pair[1] = hash_fingerprint(
			bytes_at(text->block.items + end - steps * ENDING_STEP, ENDING_STEP));
		pair[0] = hash_fingerprint(bytes_at(pair, sizeof(pair)));
		TRY(vector_push(&next->endings, pair[0]));
	}
	return vector_push(&next->list, paragraph);
}

/** Reads whole paragraphs, as far as there are any. Each piece is searched while it is in cache. */
static struct opa_error *read_block(void *context)
{
	struct script_text *text = context;
	char_vector *block = &text->block;
	block->count = text->next.list.count = text->next.endings.count = 0;
	TRY(vector_append(block, text->left_over.items, text->left_over.count));
	size_t start = 0, searched = 0;
	bool has_more = true;
	while (has_more && block->count < BLOCK_SIZE) {
		TRY(input_move(text->source, block, &has_more));
		const char *end = block->items + block->count - MIN(block->count, BREAK_SIZE - 1U);
		for (const char *at = block->items + searched; (at = find_break(at, end)) < end;) {
			size_t blank = (size_t)(at - block->items) + 1;
			TRY(add_paragraph(text, MIN(start, blank), blank));
			start = blank + blank_after(at++);
		}
		searched = (size_t)(end - block->items);
	}
	size_t kept = has_more && start ? start : block->count;
	text->left_over.count = 0;
	TRY(vector_append(&text->left_over, block->items + kept, block->count - kept));
	block->count = kept;
	text->offset += kept;
	return NULL;
}

static struct opa_error *take_block(void *context, char_vector *buffer)
{
	struct script_text *text = context;
	TRY(task_finish(&text->task));
	if (!text->block.count) {
		text->lines.fault = text->source->fault;
		return NULL;
	}
	// After a whole paragraph nothing is left in the buffer, and nothing need be copied.
	if (buffer->count) {
		TRY(vector_append(buffer, text->block.items, text->block.count));
	} else {
		char_vector empty = *buffer;
		*buffer = text->block;
		text->block = empty;
	}
	struct paragraphs spent = text->current;
	text->current = text->next;
	text->next = spent;
	text->place = 0;
	task_start(&text->task, read_block, text);
	return NULL;
}

void script_text_init(struct script_text *text, struct input *source)
{
	*text = (struct script_text){ .lines = input_from(-1, source->name), .source = source };
	text->lines.decoder = (struct input_decoder){ take_block, text };
	task_start(&text->task, read_block, text);
}

static void paragraphs_deinit(struct paragraphs *paragraphs)
{
	free(paragraphs->list.items);
	free(paragraphs->endings.items);
}

void script_text_deinit(struct script_text *text)
{
	task_deinit(&text->task);
	input_deinit(&text->lines);
	paragraphs_deinit(&text->current);
	paragraphs_deinit(&text->next);
	free(text->block.items);
	free(text->left_over.items);
}

struct endings script_text_endings(struct script_text *text, size_t later)
{
	const struct paragraphs *current = &text->current;
	while (text->place < current->list.count &&
	       current->list.items[text->place].end < text->lines.offset)
		text->place++;
	if (text->place + later >= current->list.count || text->lines.lines_end_in_returns)
		return (struct endings){ 0 };
	const struct paragraph *paragraph = &current->list.items[text->place + later];
	if (!paragraph->ending_count)
		return (struct endings){ 0 };
	return (struct endings){ paragraph->end, current->endings.items + paragraph->first_ending,
				 paragraph->ending_count };
}
