/*
 * The frames of one sample after another, as stacks. A large text has few distinct lines, so each
 * is parsed once, and found again by its fingerprint.
 */
#ifndef IMPORT_PERF_SCRIPT_STACKS_H
#define IMPORT_PERF_SCRIPT_STACKS_H

#include "common/intern.h"
#include "format/model.h"
#include "import/perf_script/line.h"

/** Where a line starts. */
struct text_place {
	uint64_t offset;
	uint64_t line;
};

/** A line of the current sample. */
struct pending_frame {
	uint32_t known; ///< Its number among the distinct lines.
	opa_text file;
	uint32_t line;
	bool is_inlined;
	struct text_place place;
};

/** What the lines from a caller in user code to the end of its sample amount to. */
struct outer_frames {
	/** The root says why a stack was cut, so they give another stack in one that is too deep.
	 */
	opa_index stack, too_deep; ///< 0 if it is not known.
	uint16_t depth;
	bool ends_at_junk;
};

/** A caller in user code, whose callee is there too. */
struct built_caller {
	struct text_place place;
	struct outer_frames frames;
};

/** One or more lines at one address. */
struct pending_location {
	opa_index row;
	uint32_t first_frame;
	bool is_user_caller;
};

struct script_stacks {
	struct opa_profile *profile;
	struct intern lines;
	VECTOR(struct pending_frame) frames; ///< Innermost first.
	struct outer_frames outer;	     ///< What follows those.
	VECTOR(struct pending_location) locations;
	VECTOR(struct built_caller) callers; ///< Of the last sample's `frames`, outermost first.
	bool names_images;		     ///< Some frame has had that field.
};

struct script_stacks script_stacks_for(struct opa_profile *profile);
void script_stacks_deinit(struct script_stacks *stacks);

/** Forgets the current sample's frames. */
void script_stacks_restart(struct script_stacks *stacks);

/** Gives the number of a line among the distinct ones, or 0 if it is not a frame. */
struct opa_error *script_stacks_find(struct script_stacks *stacks, struct opa_bytes text,
				     uint32_t *ret);

/** Adds such a line to the current sample, as a caller of those before. */
struct opa_error *script_stacks_push(struct script_stacks *stacks, uint32_t known,
				     struct text_place place);

/** Makes @p outer the remaining callers of the current sample, unless that would change it. */
bool script_stacks_end_with(struct script_stacks *stacks, const struct outer_frames *outer);

/** Gives the frame that was pushed last, which must exist, its place in the source. */
struct opa_error *script_stacks_set_source(struct script_stacks *stacks,
					   const struct script_source *source);

/** The address of the current sample's first frame, or 0. */
uint64_t script_stacks_leaf_address(const struct script_stacks *stacks);

/** Gives the current sample's stack, and starts the next. */
struct opa_error *script_stacks_finish(struct script_stacks *stacks, opa_index *ret);

#endif
