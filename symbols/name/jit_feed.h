/* Reading a perf map or a jitdump file entry by entry, perhaps while a JIT compiler writes it. */
#ifndef SYMBOLS_NAME_JIT_FEED_H
#define SYMBOLS_NAME_JIT_FEED_H

#include "common/cursor.h"
#include "common/hash.h"
#include "common/input.h"
#include "spec/jitdump.h"

struct jit_entry {
	uint32_t type; ///< enum jitdump_record. A map has only loads.
	uint64_t time; ///< On CLOCK_MONOTONIC; 0 if it is not known.
	uint64_t address;
	uint64_t size;
	uint64_t moved_from;
	struct opa_bytes name;
	struct cursor rest; ///< What follows the address, in a record of lines or of a layout.
	uint64_t end;	    ///< The offset in the file at which the entry ends.
};

struct jit_feed {
	struct input input;
	bool is_dump;
	bool is_complete; ///< Set by the caller: no more will come, so a line needs no newline.
	bool is_broken;	  ///< It holds something that makes no sense, and is read no further.

	// From a dump's header.
	bool has_header;
	bool big_endian;
	bool has_times;
	uint32_t writer;

	// What has been read of a map.
	struct hasher *all_lines;
	char_vector last_line;
};

/** Consumes @p fd. */
struct opa_error *jit_feed_create(int fd, bool is_dump, struct jit_feed **ret);
void jit_feed_destroy(struct jit_feed *feed);
DEFINE_GUARD(jit_feed)

/** Takes the next entry that has been written whole. It lasts until the next call. */
struct opa_error *jit_feed_next(struct jit_feed *feed, struct jit_entry *ret, bool *found);

/**
 * Whether the part of a map that has been read is no longer what its file begins with. Of a long
 * map that @p has_grown, only the last line is compared.
 */
struct opa_error *jit_feed_was_rewritten(struct jit_feed *feed, bool has_grown, bool *ret);

#endif
