/* Following what a running JIT compiler writes: a perf map, or a jitdump file. */
#ifndef COLLECT_JIT_FEED_H
#define COLLECT_JIT_FEED_H

#include "common/input.h"

struct jit_code {
	uint64_t start;
	uint64_t size;
	uint64_t time;	       ///< On CLOCK_MONOTONIC; 0 if it is not known.
	struct opa_bytes name; ///< Empty for code that has moved here.
	uint64_t moved_from;
};

struct jit_feed {
	struct input input;
	bool is_dump;
	bool has_header;
	bool has_times;
	bool is_broken; ///< It holds something that makes no sense, and is read no further.
};

/** Follows what running_open_jit_file() opens, or gives NULL. */
struct opa_error *jit_feed_open(uint32_t pid, const char *dump_path, struct jit_feed **ret);
void jit_feed_destroy(struct jit_feed *feed);
DEFINE_GUARD(jit_feed)

/** Takes the next entry that has been written whole. It lasts until the next call. */
struct opa_error *jit_feed_next(struct jit_feed *feed, struct jit_code *ret, bool *found);

#endif
