#include "track/start_up.h"

#include <linux/perf_event.h>

static size_t slot_of(uint64_t address)
{
	return (size_t)(address * UINT64_C(0x9e3779b97f4a7c15) >> (64 - START_UP_BITS));
}

struct opa_error *start_ups_learn(struct start_ups *known, const struct walk *walk)
{
	const u64_vector *chain = walk->chain;
	struct start_up_frame frames[START_UP_FRAMES] = { 0 };
	for (size_t count = 1; count <= START_UP_FRAMES && count < chain->count; count++) {
		const uint64_t *address = &chain->items[chain->count - count];
		// A marker comes before a frame that was interrupted, and so has made no call.
		if (address[-1] >= PERF_CONTEXT_MAX)
			break;
		struct code_point point;
		TRY(walk_find(walk, *address, true, &point));
		if (!point.image)
			break;
		memmove(frames + 1, frames, sizeof(frames) - sizeof(*frames));
		frames[0] = (struct start_up_frame){ *address, point.offset, point.image };
		// The library enters the program through a pointer. What follows has other callers.
		if (count > 1 && point.call.kind == CALL_INDIRECT) {
			memcpy(known->frames[slot_of(*address)], frames, sizeof(frames));
			break;
		}
	}
	return NULL;
}

struct opa_error *start_ups_complete(const struct start_ups *known, struct walk *walk, bool *ret)
{
	const struct start_up_frame *frames = known->frames[slot_of(walk->frame.program_counter)];
	*ret = frames[0].image && frames[0].address == walk->frame.program_counter;
	size_t count = 0;
	// Another process may have other files at these addresses.
	for (; *ret && count < START_UP_FRAMES && frames[count].image; count++) {
		struct code_point point;
		TRY(walk_find(walk, frames[count].address, true, &point));
		*ret = point.image == frames[count].image && point.offset == frames[count].offset;
	}
	for (size_t i = 1; *ret && i < count; i++)
		TRY(vector_push(walk->chain, frames[i].address));
	return NULL;
}
