/* Reading several profiles as one, for programs that merge on the way to another output. */
#ifndef MERGE_SEVERAL_H
#define MERGE_SEVERAL_H

#include "import/importer.h"

/**
 * Does import_path() for each path in turn. Samples reach the sink as they are, with their runs,
 * threads and times. Fails, with both names, if two inputs hold the same data.
 * inputs_add() makes the paths from operands that may be directories of profiles.
 */
struct opa_error *merge_read_several(const char *const *paths, size_t count,
				     const struct import_target *target);

#endif
