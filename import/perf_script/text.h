/* Reading a text on a second thread, which also finds its call chains and numbers their endings. */
#ifndef IMPORT_PERF_SCRIPT_TEXT_H
#define IMPORT_PERF_SCRIPT_TEXT_H

#include "common/input.h"
#include "common/producer.h"
#include "import/perf_script/endings.h"

struct text_block {
	char_vector bytes;
	chain_endings_vector chains;
};

struct script_text {
	struct input lines; ///< For the caller to read. It has the source's bytes and its fault.
	const chain_endings_vector *chains; ///< Of the block that is being read.
	size_t place;			    ///< Among those.
	struct producer producer;
	struct text_block blocks[PRODUCER_PLACES];

	// These are the thread's.
	struct input *source;
	struct ending_numbers numbers;
	char_vector left_over;
	uint64_t offset; ///< Of the next block.
};

/** @p text must not move afterwards, and @p source is not to be used until deinit. */
void script_text_init(struct script_text *text, struct input *source);
void script_text_deinit(struct script_text *text);

/**
 * The first chain with endings that does not end before the next byte, or the one so many @p later;
 * or NULL. A chain is a run of lines that start with a tab, before a blank line.
 */
const struct chain_endings *script_text_chain(struct script_text *text, size_t later);

#endif
