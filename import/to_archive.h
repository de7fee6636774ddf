#ifndef IMPORT_TO_ARCHIVE_H
#define IMPORT_TO_ARCHIVE_H

#include "common/output.h"
#include "import/importer.h"

/**
 * Writes any profile as an archive, in blocks as it is read, and finishes @p output.
 * The same input gives the same bytes. Warns once of the samples that got no names.
 */
struct opa_error *import_to_archive(const char *path, struct file_search *search,
				    struct output *output, struct notices *notices);

#endif
