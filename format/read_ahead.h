/*
 * Decoding the blocks that seem to come next on other threads. It is only a guess: the scanner
 * still judges every block, and a result is used only if the scanner arrives at it.
 */
#ifndef FORMAT_READ_AHEAD_H
#define FORMAT_READ_AHEAD_H

#include "common/task.h"
#include "format/block_decoder.h"
#include "format/scanner.h"

struct decoding {
	struct block_decoder decoder;
	struct task task;
	bool is_ahead;
	uint64_t offset;
	struct block_prefix prefix;
	char_vector frame;
	unsigned flags;
};

/** Zero it. */
struct read_ahead {
	struct decoding decodings[3];
	uint64_t offset; ///< Of the first block that has not been considered.
};

void read_ahead_deinit(struct read_ahead *ahead);

/**
 * Decodes the scanner's current block, unless that is done already. The result lasts until the next
 * call. With OPA_READ_AHEAD among the scanner's flags, starts on those that follow.
 */
struct opa_error *read_ahead_decode(struct read_ahead *ahead, const struct scanner *scanner,
				    struct block_decoder **ret);

#endif
