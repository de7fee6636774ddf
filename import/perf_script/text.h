/*
 * Reading a text on a second thread, which also takes the fingerprints of each paragraph's endings.
 * A sample with a chain is a paragraph, and its outermost callers come last:
 *
 *     node 7 1.000100: cpu-clock:
 *         scan (node)
 *         parse (node)    .
 *         run (node)      |  ending 2 has the last two steps of bytes,
 *         main (node)     |  |  and ending 1 the last one.
 *     (a blank line)
 */
#ifndef IMPORT_PERF_SCRIPT_TEXT_H
#define IMPORT_PERF_SCRIPT_TEXT_H

#include "common/hash.h"
#include "common/input.h"
#include "common/task.h"

/** Each ending is this much longer than the one before. */
#define ENDING_STEP 512U

struct paragraph {
	uint64_t end; ///< The offset of the blank line after it.
	uint32_t first_ending;
	uint32_t ending_count;
};

/** The paragraphs of one block of the text. */
struct paragraphs {
	VECTOR(struct paragraph) list;
	VECTOR(struct fingerprint) endings;
};

struct script_text {
	struct input lines; ///< For the caller to read. It has the source's bytes and its fault.
	struct paragraphs current;
	size_t place; ///< Among those.

	// These are the thread's while it runs.
	struct task task;
	struct input *source;
	char_vector block;
	struct paragraphs next;
	char_vector left_over;
	uint64_t offset; ///< Of the block.
};

/** @p text must not move afterwards, and @p source is not to be used until deinit. */
void script_text_init(struct script_text *text, struct input *source);
void script_text_deinit(struct script_text *text);

/** The endings of one paragraph, the shortest first. */
struct endings {
	uint64_t end;
	const struct fingerprint *fingerprints;
	uint32_t count;
};

/**
 * Those of the paragraph that the next byte is in, or of the one so many @p later; perhaps none.
 * They last until the line after its blank one is read.
 */
struct endings script_text_endings(struct script_text *text, size_t later);

#endif
