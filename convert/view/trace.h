/* What --verbose says about how a view came about. */
#ifndef CONVERT_VIEW_TRACE_H
#define CONVERT_VIEW_TRACE_H

#include "convert/view/view.h"

enum trace_topic {
	TRACE_INPUTS = 1,
	TRACE_IMAGES = 2,
	TRACE_TOTALS = 4,
};

/** Writes a line for each input, image or event, as the bits of @p topics ask. */
struct opa_error *view_trace(const struct view *view, const struct selection *selection,
			     unsigned topics, FILE *out);

#endif
