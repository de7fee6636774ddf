/*
 * Most of a text repeats the outer callers of earlier samples. Where a sample's ending is known by
 * its fingerprint, the lines in it are passed over, and stand for the stack that they gave before.
 */
#ifndef IMPORT_PERF_SCRIPT_KNOWN_ENDINGS_H
#define IMPORT_PERF_SCRIPT_KNOWN_ENDINGS_H

#include "import/perf_script/stacks.h"
#include "import/perf_script/text.h"

struct known_endings {
	struct intern table;

	// Of the current sample.
	struct endings endings;
	uint32_t steps; ///< Of the longest ending that is known, and is still ahead or was used.
	uint32_t candidate; ///< Its row, while it is ahead.
	uint64_t start;	    ///< The offset of its first line, likewise.
};

struct known_endings known_endings_empty(void);
void known_endings_deinit(struct known_endings *known);

/** Call it after the first frame of a chain. */
void known_endings_begin(struct known_endings *known, struct script_text *text);

/** For a sample with a line among or after its frames that is neither a frame nor its source. */
void known_endings_abandon(struct known_endings *known);

/** Call it before each further line. It may consume the rest of the chain, and count its lines. */
void known_endings_skip(struct known_endings *known, struct input *lines,
			struct script_stacks *stacks, uint64_t *line_number);

/** Learns from the stack that was finished last, at the blank line @p end. */
struct opa_error *known_endings_learn(struct known_endings *known,
				      const struct script_stacks *stacks, struct text_place end);

#endif
