/* Naming anonymous code from the /tmp/perf-PID.map files that JIT compilers write. */
#ifndef IMPORT_PERF_JIT_H
#define IMPORT_PERF_JIT_H

#include "import/perf/sources.h"

/**
 * For the processes that had no jitdump file, uses the maps under the root, or else this machine's
 * if the run was made in this boot.
 */
struct opa_error *sources_name_jit_code(struct sources *sources, opa_index run);

#endif
