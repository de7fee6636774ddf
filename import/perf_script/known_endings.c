#include "import/perf_script/known_endings.h"

#include "common/prefetch.h"

enum {
	/** A sample mostly differs from all earlier ones within so many steps of its leaf. */
	PREFETCHED_STEPS = 4,
	CACHE_LINE_SIZE = 64,
};

struct known_ending {
	struct fingerprint text;

	uint32_t size; ///< Of the whole lines in it that are passed over.
	uint32_t lines;
	struct outer_frames frames;
};

struct known_endings known_endings_empty(void)
{
	return (struct known_endings){ .table = INTERN_OF(struct known_ending, text) };
}

void known_endings_deinit(struct known_endings *known)
{
	intern_deinit(&known->table);
}

/** Looks for the longest known ending, of at most known->steps, that starts at @p offset or later.
 */
static void find_candidate(struct known_endings *known, uint64_t offset)
{
	for (; known->steps; known->steps--) {
		known->candidate =
			intern_find(&known->table, &known->endings.fingerprints[known->steps - 1]);
		if (!known->candidate)
			continue;
		const struct known_ending *ending = intern_row(&known->table, known->candidate);
		known->start = known->endings.end - ending->size;
		if (known->start >= offset)
			return;
	}
	known->candidate = 0;
}

/** The table is far larger than the processor's cache, so this works two samples ahead. */
static void prefetch_ahead(const struct known_endings *known, struct script_text *text)
{
	struct endings far = script_text_endings(text, 2), near = script_text_endings(text, 1);
	for (uint32_t i = far.count; i > 0 && i + PREFETCHED_STEPS > far.count; i--)
		intern_prefetch_slot(&known->table, &far.fingerprints[i - 1]);
	for (uint32_t i = near.count; i > 0 && i + PREFETCHED_STEPS > near.count; i--)
		intern_prefetch(&known->table, &near.fingerprints[i - 1], 1);
}

void known_endings_begin(struct known_endings *known, struct script_text *text)
{
	prefetch_ahead(known, text);
	known->endings = script_text_endings(text, 0);
	known->steps = known->endings.count;
	find_candidate(known, text->lines.offset);
	// Another thread has read the text, so the next sample's first lines are not in this cache.
	if (known->endings.count) {
		const char *next = input_buffered(&text->lines).data +
				   (known->endings.end - text->lines.offset);
		for (size_t i = 0; i < 2 * ENDING_STEP; i += CACHE_LINE_SIZE)
			prefetch(next + i);
	}
}

void known_endings_abandon(struct known_endings *known)
{
	known->endings.count = known->steps = known->candidate = 0;
}

void known_endings_skip(struct known_endings *known, struct input *lines,
			struct script_stacks *stacks, uint64_t *line_number)
{
	if (!known->candidate || lines->offset < known->start)
		return;
	const struct known_ending *ending = intern_row(&known->table, known->candidate);
	if (lines->offset == known->start && script_stacks_end_with(stacks, &ending->frames)) {
		input_consume(lines, ending->size);
		*line_number += ending->lines;
		known->candidate = 0;
	} else {
		find_candidate(known, lines->offset + 1);
	}
}

/** The shortest ending that has a line, and the newline before it. */
static uint64_t steps_to(const struct built_caller *caller, struct text_place end)
{
	return (end.offset - caller->place.offset) / ENDING_STEP + 1;
}

struct opa_error *known_endings_learn(struct known_endings *known,
				      const struct script_stacks *stacks, struct text_place end)
{
	const struct built_caller *callers = stacks->callers.items;
	size_t count = end.offset == known->endings.end ? stacks->callers.count : 0;
	for (size_t i = 0; i < count; i++) {
		uint64_t steps = steps_to(&callers[i], end);
		if (steps <= known->steps || steps > known->endings.count ||
		    (i + 1 < count && steps_to(&callers[i + 1], end) == steps))
			continue;
		struct known_ending key = { .text = known->endings.fingerprints[steps - 1] },
				    *ending;
		TRY(intern_get(&known->table, &key, &ending));
		uint32_t size = (uint32_t)(end.offset - callers[i].place.offset);
		struct outer_frames frames = callers[i].frames;
		// The same lines may end a stack that was cut for its depth, and one that was not.
		if (ending->size == size) {
			frames.stack = frames.stack ?: ending->frames.stack;
			frames.too_deep = frames.too_deep ?: ending->frames.too_deep;
		}
		*ending = (struct known_ending){ key.text, size,
						 (uint32_t)(end.line - callers[i].place.line),
						 frames };
	}
	known_endings_abandon(known);
	return NULL;
}
