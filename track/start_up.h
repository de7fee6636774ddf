/*
 * The C library's frames at the root of a thread. They keep no frame pointers, so a chain of those
 * ends one or two frames short. But they always have the same callers, which a whole stack shows.
 */
#ifndef TRACK_START_UP_H
#define TRACK_START_UP_H

#include "track/walk.h"

enum {
	/** _start, __libc_start_main and its helper. */
	START_UP_FRAMES = 3,
	START_UP_BITS = 8,
};

struct start_up_frame {
	uint64_t address; ///< Of the return.
	uint64_t offset;
	image_id image;
};

/** Start it zeroed. It keeps the latest few, each from its innermost frame outwards. */
struct start_ups {
	struct start_up_frame frames[1 << START_UP_BITS][START_UP_FRAMES];
};

/** Learns from a walk that has reached the root. */
struct opa_error *start_ups_learn(struct start_ups *known, const struct walk *walk);

/** Adds the callers of the walk's current frame if it is one of these, and says whether it is. */
struct opa_error *start_ups_complete(const struct start_ups *known, struct walk *walk, bool *ret);

#endif
