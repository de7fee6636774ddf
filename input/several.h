/* Reading several profiles as one, for programs that merge on the way to another output. */
#ifndef INPUT_SEVERAL_H
#define INPUT_SEVERAL_H

#include "import/importer.h"

/**
 * Does import_path() for each profile that the paths name, as inputs_add() finds them. Samples
 * reach the sink as they are, with their runs, threads and times. Fails, with both names, if two
 * inputs hold the same data.
 */
struct opa_error *merge_read_several(const char *const *paths, size_t count,
				     const struct import_target *target);

/** Fails if writing to @p output_path would replace one of those profiles. */
struct opa_error *merge_check_output(const char *const *paths, size_t count,
				     const char *output_path);

#endif
