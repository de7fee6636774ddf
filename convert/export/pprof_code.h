/* The part of a pprof file that describes code: mappings, locations and functions. */
#ifndef CONVERT_EXPORT_PPROF_CODE_H
#define CONVERT_EXPORT_PPROF_CODE_H

#include "convert/export/pprof_stream.h"
#include "convert/view/view.h"

/** pprof has no id 0, and the view's location 0 stands for an unknown one. */
static inline uint64_t pprof_location_id(opa_index location)
{
	return (uint64_t)location + 1;
}

/** Writes the locations marked in @p used, and what they need. @p program's mapping is first. */
struct opa_error *pprof_put_code(struct pprof_stream *stream, struct view *view, const bool *used,
				 opa_index program);

#endif
