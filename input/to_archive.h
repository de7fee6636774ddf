#ifndef INPUT_TO_ARCHIVE_H
#define INPUT_TO_ARCHIVE_H

#include "common/output.h"
#include "import/importer.h"

enum {
	SAMPLES_IN_BLOCK = 1 << 16
};

/** A writer whose segment's id follows from the profile's first run, so that its bytes do too. */
struct opa_error *archive_writer_create(struct opa_profile *profile, const struct output *output,
					const char *program, int level, struct opa_writer **ret);

/** Says of each part that it came from a damaged file, so that it never passes for all of it. */
struct opa_error *archive_mark_damaged(struct opa_profile *profile);

/**
 * Writes any profile as an archive, in blocks as it is read, and finishes @p output.
 * The same input gives the same bytes. Warns once of the samples that got no names.
 */
struct opa_error *import_to_archive(const char *path, struct file_search *search,
				    struct output *output, struct notices *notices);

#endif
