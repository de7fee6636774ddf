/* The part of a pprof file that describes code: mappings, locations and functions. */
#ifndef CONVERT_EXPORT_PPROF_CODE_H
#define CONVERT_EXPORT_PPROF_CODE_H

#include "convert/export/pprof_stream.h"
#include "convert/view/view.h"

/**
 * Writes @p locations, and what they need. @p program's mapping is first. The ids of each table
 * count from 1 in the order of its rows, since Parca refuses any others.
 */
struct opa_error *pprof_put_code(struct pprof_stream *stream, struct view *view,
				 const u32_vector *locations, opa_index program);

#endif
