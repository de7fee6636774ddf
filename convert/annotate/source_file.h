/* Finding a source file's text, and saying when it cannot be trusted. */
#ifndef CONVERT_ANNOTATE_SOURCE_FILE_H
#define CONVERT_ANNOTATE_SOURCE_FILE_H

#include "convert/annotate/annotate.h"

/** Zeroed means not found. */
struct source_file {
	bool found;
	char *path; ///< Of the file on this machine, or NULL.
	char_vector text;
	source_line_vector lines;
};

/** Warns if the text is newer than the code of @p image, or if the archive has another. */
struct opa_error *source_file_load(struct annotator *annotator, opa_text name, opa_index image,
				   struct source_file *ret);
void source_file_deinit(struct source_file *file);

/** The source files that a listing lacks, for one warning about them all. */
struct missing_sources {
	size_t count;
	opa_text first;
	int64_t samples;
};

static inline void missing_sources_add(struct missing_sources *missing, opa_text name,
				       int64_t samples)
{
	missing->count++;
	missing->first = missing->first ?: name;
	missing->samples += samples;
}

struct opa_error *missing_sources_warn(const struct annotator *annotator,
				       const struct missing_sources *missing);

#endif
