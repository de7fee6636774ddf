/* A profile on its way into a complete archive, with its samples as they were recorded. */
#ifndef CONVERT_ARCHIVE_RECORDING_H
#define CONVERT_ARCHIVE_RECORDING_H

#include "common/output.h"
#include "format/copier.h"
#include "input/coverage.h"
#include "input/selection.h"

struct recording {
	/** What was chosen. Its table of samples only marks the stacks that have any. */
	struct opa_profile *profile;
	struct coverage coverage;
	struct file_search *search;
	struct notices *notices;
	const char *name;

	/** Samples wait here, so that memory follows the distinct stacks. */
	FILE *spool;
	struct opa_profile *whole; ///< If a specification left something out: all that was read.
	struct copier subset;	   ///< From `whole` to `profile`.
};

/** Fills the zeroed @p ret, which needs deinit even after a failure. The rest is borrowed. */
struct opa_error *recording_read(struct selection *selection, struct file_search *search,
				 struct notices *notices, struct recording *ret);
void recording_deinit(struct recording *recording);

/** Adds the names and lines that files can give, and warns once of what is still missing. */
struct opa_error *recording_complete(struct recording *recording);

/** Writes the archive and finishes @p output. Afterwards the profile has no measurements. */
struct opa_error *recording_write(struct recording *recording, struct output *output);

// subset.c

/** Renumbers @p sample for the copier's target, and copies the rows that it needs. */
struct opa_error *subset_take_sample(struct copier *copier, struct opa_sample *sample);

/** After the samples: copies the other measurements, and all that describes what was copied. */
struct opa_error *subset_take_rest(struct copier *copier);

#endif
