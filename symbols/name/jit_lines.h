/*
 * The source lines and inlined functions in a jitdump file. They are most of the file and few are
 * ever needed, so only their places are kept, and they are read again when code is sampled.
 */
#ifndef SYMBOLS_NAME_JIT_LINES_H
#define SYMBOLS_NAME_JIT_LINES_H

#include "format/model.h"
#include "symbols/name/jit_feed.h"

/** Where a function's lines are. Zeroed means that it has none. */
struct jit_lines {
	uint64_t offset;
	uint64_t code; ///< Where the function began then; it may have moved since.
	uint32_t size;
	bool has_inlining;
};

static inline struct jit_lines jit_lines_of(const struct jit_entry *entry, uint64_t code)
{
	return (struct jit_lines){ entry->end - entry->rest.left, code, (uint32_t)entry->rest.left,
				   entry->type == JITDUMP_FRAMES };
}

/** The record that was read last. Zeroed means none. */
struct jit_line_cache {
	char_vector bytes;
	uint64_t offset;
};

/** Adds the frames at @p offset in the function @p name. Gives the innermost, or 0. */
struct opa_error *jit_lines_add_frame(const struct jit_feed *feed, struct jit_line_cache *cache,
				      struct jit_lines lines, struct opa_bytes name,
				      uint64_t offset, struct opa_profile *profile, opa_index *ret);

#endif
