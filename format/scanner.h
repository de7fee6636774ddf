/* Finding and checking the blocks of a file, and stepping over damage between them. */
#ifndef FORMAT_SCANNER_H
#define FORMAT_SCANNER_H

#include "common/input.h"
#include "format/container.h"

struct scanner {
	struct input *input;
	unsigned flags; ///< enum opa_reader_flags
	struct opa_condition condition;

	// The block found last.
	struct block_prefix prefix;
	uint64_t offset;
	struct opa_bytes frame; ///< Valid until the next peek at the input.

	/** Bytes at the end of the input that began as a block and did not complete one. */
	uint64_t torn_size;

	uint64_t searched_in_vain; ///< Bytes that were looked at past damage, and left for later.
	char first_fault[256];
};

static inline bool scanner_skips(const struct scanner *scanner, uint8_t kind)
{
	return (kind == BLOCK_ATTACHMENTS && scanner->flags & OPA_SKIP_ATTACHMENTS) ||
	       (kind == BLOCK_TIMES && scanner->flags & OPA_SKIP_TIMES);
}

/**
 * Moves to the next whole block, if there is one. Damage on the way is counted as a fault, except
 * a torn block at the very end, which the caller judges: its writer may still be running.
 */
struct opa_error *scanner_next(struct scanner *scanner, bool *found);

/** Counts a fault, and keeps the description of the first. */
void scanner_fault(struct scanner *scanner, const char *format, ...) PRINTF_LIKE(2);

#endif
