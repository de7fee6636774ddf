/*
 * The frames of one sample after another, as stacks. A large text has few distinct lines, so each
 * is parsed once, and found again by its fingerprint.
 */
#ifndef IMPORT_PERF_SCRIPT_STACKS_H
#define IMPORT_PERF_SCRIPT_STACKS_H

#include "common/input.h"
#include "common/intern.h"
#include "format/model.h"
#include "import/perf_script/line.h"

/** A line of the current sample. */
struct pending_frame {
	uint32_t known; ///< Its number among the distinct lines.
	opa_text file;
	uint32_t line;
	bool is_inlined;
};

struct script_stacks {
	struct opa_profile *profile;
	struct intern lines;
	struct arena spellings;
	VECTOR(struct pending_frame) frames; ///< Innermost first.
	u32_vector locations;		     ///< Likewise.
	u32_vector previous;		     ///< The last sample's stacks, outermost first.
	bool names_images;		     ///< Some frame has had that field.
};

struct script_stacks script_stacks_for(struct opa_profile *profile);
void script_stacks_deinit(struct script_stacks *stacks);

/** Adds a caller to the current sample, and tells whether @p text is a frame at all. */
struct opa_error *script_stacks_push(struct script_stacks *stacks, struct opa_bytes text,
				     bool *ret);

/**
 * Takes lines from @p input for as long as each is the one that followed its callee last time,
 * which needs neither a search for its end nor a hash. The sample must have a frame. Counts the
 * lines.
 */
struct opa_error *script_stacks_push_usual(struct script_stacks *stacks, struct input *input,
					   uint64_t *line_number);

/** Gives the frame that was pushed last, which must exist, its place in the source. */
struct opa_error *script_stacks_set_source(struct script_stacks *stacks,
					   const struct script_source *source);

/** The address of the current sample's first frame, or 0. */
uint64_t script_stacks_leaf_address(const struct script_stacks *stacks);

/** Gives the current sample's stack, and starts the next. */
struct opa_error *script_stacks_finish(struct script_stacks *stacks, opa_index *ret);

#endif
