/*
 * The one way to write an archive from other profiles: an import, a selection, a complete archive
 * or a merge. Everything is read before anything is written, so the archive says at its start what
 * it holds, and its bytes follow from its content.
 */
#ifndef INPUT_REWRITE_H
#define INPUT_REWRITE_H

#include "common/output.h"
#include "format/copier.h"
#include "input/coverage.h"
#include "input/later_content.h"
#include "input/selection.h"
#include "input/spool.h"

/** Chooses among events once all are known. */
struct event_chooser {
	/** The profile's samples only show which runs have which events. @p ret is by event. */
	struct opa_error *(*choose)(void *context, struct opa_profile *profile, bool *ret);
	void *context;
};

struct rewrite {
	// Set by the caller, and borrowed.
	const char *program;
	struct file_search *search;
	struct notices *notices;
	bool is_thorough;  ///< Compress as well as time allows, for an archive that is kept.
	bool marks_stacks; ///< See rewrite_read().
	struct event_chooser events; ///< Optional.

	struct opa_profile *profile; ///< What will be written. The caller may add to it.
	struct later_content later;

	// From rewrite_read().
	const char *name; ///< Of the inputs, for messages.
	struct coverage coverage;
	struct spool spool; ///< Samples wait here, so that memory follows the distinct stacks.
	struct opa_profile *whole; ///< If something was left out: all that was read.
	struct copier subset;	   ///< From `whole` to `profile`.
	bool *is_chosen;	   ///< By event of `whole`, if there is a chooser.
};

/** @p rewrite has its first members set and the rest zeroed. It needs deinit even after a failure.
 */
struct opa_error *rewrite_init(struct rewrite *rewrite);
void rewrite_deinit(struct rewrite *rewrite);

/**
 * Reads what @p selection chooses, with its samples as they were recorded. Rows that describe only
 * what was left out are dropped. With `marks_stacks`, the profile's table of samples then has an
 * empty row for each stack that has any.
 */
struct opa_error *rewrite_read(struct rewrite *rewrite, struct selection *selection);

/** Warns of the caveats of what was read, missing names among them. */
struct opa_error *rewrite_warn(const struct rewrite *rewrite);

/** Writes the archive, once, and finishes @p output. */
struct opa_error *rewrite_write(struct rewrite *rewrite, struct output *output);

#endif
