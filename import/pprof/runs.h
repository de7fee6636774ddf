/* The runs of a pprof file: its own, or those that it was exported from. */
#ifndef IMPORT_PPROF_RUNS_H
#define IMPORT_PPROF_RUNS_H

#include "import/pprof/tables.h"

/** Gives the run that the samples belong to; 0 if they belong to several together. */
struct opa_error *pprof_add_runs(struct pprof_tables *tables, const struct import_source *source,
				 struct opa_bytes file, opa_index *ret);

#endif
