/*
 * The frames of samples, as stacks. Each step from a caller to its callee waits for memory, so the
 * stacks of several samples are built side by side.
 */
#ifndef IMPORT_PERF_SCRIPT_STACKS_H
#define IMPORT_PERF_SCRIPT_STACKS_H

#include "import/perf_script/frames.h"
#include "import/perf_script/line.h"

/** The most samples whose stacks are built at once. */
#define MAX_CHAINS INTERN_PREFETCH_ROWS

/** What the lines from some caller to the end of its sample amount to. */
struct outer_frames {
	opa_index stack; ///< 0 for no lines.
	uint16_t depth;
	uint8_t cut; ///< That of the stack's root.
};

/** One or more lines at one address. */
struct pending_location {
	opa_index row;
	uint32_t first_frame, last_frame;
	bool is_caller;
	bool is_user_caller; ///< And its callee is in user code too.
	opa_index stack;     ///< Of it and its callers.
};

/** The frames of one sample. Its lines and locations are in order from the innermost. */
struct script_chain {
	uint32_t first_frame, frame_count;
	uint32_t first_location, location_count;
	struct outer_frames
		outer; ///< The callers after its lines; once it is built, its whole stack.
};

struct script_stacks {
	struct script_frames frames;
	u32_vector frame_of_function;
	VECTOR(struct pending_location) locations;
	size_t chain_count;
	struct script_chain chains[MAX_CHAINS];
	struct script_chain current;
};

void script_stacks_deinit(struct script_stacks *stacks);

/** Forgets the current sample's frames. */
void script_stacks_restart(struct script_stacks *stacks);

/** Adds a frame's line to the current sample, as a caller of those before. */
struct opa_error *script_stacks_push(struct script_stacks *stacks, struct opa_bytes text,
				     struct text_place place);

/** Gives the frame that was pushed last, which must exist, its place in the source. */
struct opa_error *script_stacks_set_source(struct script_stacks *stacks,
					   const struct script_source *source);

/** Makes the current sample the last of `chains`. Gives true if they must now be built. */
bool script_stacks_close(struct script_stacks *stacks);

/** Fills in the `outer` of each chain, and their locations. The current sample is forgotten. */
struct opa_error *script_stacks_build(struct script_stacks *stacks);

/** Forgets every sample. */
void script_stacks_clear(struct script_stacks *stacks);

#endif
