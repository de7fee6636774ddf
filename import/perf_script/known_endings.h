/*
 * Most of a text repeats the outer callers of earlier samples. Where a sample's ending is known by
 * its number, the lines in it are passed over, and stand for the stack that they gave before.
 */
#ifndef IMPORT_PERF_SCRIPT_KNOWN_ENDINGS_H
#define IMPORT_PERF_SCRIPT_KNOWN_ENDINGS_H

#include "import/perf_script/stacks.h"
#include "import/perf_script/text.h"

struct known_ending {
	uint32_t size; ///< Of the whole lines in it that are passed over; 0 for none.
	uint32_t lines;
	struct outer_frames frames;
};

/** A sample with endings that no earlier one had, whose stack is still to be built. */
struct new_endings {
	struct chain_endings endings;
	size_t chain;
	uint64_t end_line;
};

struct known_endings {
	VECTOR(struct known_ending) by_number;
	VECTOR(struct new_endings) waiting;

	// Of the current sample.
	struct chain_endings endings;
	struct known_ending ending;
};

void known_endings_deinit(struct known_endings *known);

/** Call it after the first frame of a chain. */
struct opa_error *known_endings_begin(struct known_endings *known, struct script_text *text);

/** For a sample with a line among or after its frames that is neither a frame nor its source. */
void known_endings_abandon(struct known_endings *known);

/** Call it before each further line. It may consume the rest of the chain, and count its lines. */
static inline void known_endings_skip(const struct known_endings *known, struct input *lines,
				      struct script_stacks *stacks, uint64_t *line_number)
{
	if (!known->ending.size || lines->offset != known->endings.end - known->ending.size)
		return;
	stacks->current.outer = known->ending.frames;
	input_consume(lines, known->ending.size);
	*line_number += known->ending.lines;
}

/** Call it at the line @p end that ends a sample, which will be the chain at @p chain. */
struct opa_error *known_endings_end(struct known_endings *known, size_t chain,
				    struct text_place end);

/** Learns from the samples that have ended, whose stacks have just been built. */
void known_endings_learn(struct known_endings *known, const struct script_stacks *stacks);

#endif
