/*
 * Reading the callers out of a sample's chain. The kernel writes addresses from the leaf to the
 * root, and puts a marker before those of each mode:
 *
 *     KERNEL  leaf  caller  caller  USER  interrupted  caller  caller
 */
#ifndef TRACK_CHAIN_H
#define TRACK_CHAIN_H

#include "track/record.h"

#include <linux/perf_event.h>

#define CHAIN_ENTRY_SIZE sizeof(uint64_t)

struct chain_reader {
	struct cursor rest;
	enum code_mode leaf_mode;
	bool has_passed_leaf;
	bool is_first_in_mode;
	size_t depth;	///< How many addresses have been read.
	size_t markers; ///< Likewise.

	// The current caller.
	enum code_mode mode;
	uint64_t address; ///< Lies between, or GCC tests both at once through memory, which stalls.
	enum opa_role role;
};

static inline struct chain_reader chain_reader_of(const struct record *record)
{
	return (struct chain_reader){
		.rest = record->sample.chain,
		.leaf_mode = record->mode,
		.is_first_in_mode = true,
		.mode = record->mode,
	};
}

/** How many entries lie between the current caller and the root's end of the chain. */
static inline size_t chain_height(const struct chain_reader *reader)
{
	return reader->rest.left / CHAIN_ENTRY_SIZE;
}

/** Moves to the next caller. Returns false after the last. */
static inline bool chain_next_caller(struct chain_reader *reader)
{
	while (reader->rest.left) {
		uint64_t entry = cursor_u64(&reader->rest);
		if (entry >= PERF_CONTEXT_MAX) {
			reader->mode = entry == PERF_CONTEXT_KERNEL ? MODE_KERNEL
				       : entry == PERF_CONTEXT_USER ? MODE_USER
								    : MODE_UNKNOWN;
			reader->is_first_in_mode = true;
			reader->markers++;
			continue;
		}
		reader->address = entry;
		reader->role = reader->is_first_in_mode ? OPA_ROLE_EXACT : OPA_ROLE_RETURN;
		reader->is_first_in_mode = false;
		reader->depth++;
		// The chain repeats the leaf. After a late interrupt it even starts below it.
		if (!reader->has_passed_leaf && reader->mode == reader->leaf_mode)
			reader->has_passed_leaf = true;
		else if (reader->mode != MODE_KERNEL || reader->leaf_mode != MODE_USER)
			return true;
	}
	return false;
}

#endif
