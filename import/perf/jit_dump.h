/* Naming generated code from the jitdump files that a recording's processes mapped. */
#ifndef IMPORT_PERF_JIT_DUMP_H
#define IMPORT_PERF_JIT_DUMP_H

#include "import/perf/sources.h"

/**
 * Sets up sources->jit. It looks for a dump under the root, on this machine if the run was made
 * in this boot, beside the recording, and in the image paths.
 */
void sources_init_jit(struct sources *sources);

/** Reads the rest of each dump, and stores what is in doubt. */
struct opa_error *sources_finish_dumps(struct sources *sources, opa_index run);

#endif
