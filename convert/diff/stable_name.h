/* The name by which a function of one build or run is found in another. */
#ifndef CONVERT_DIFF_STABLE_NAME_H
#define CONVERT_DIFF_STABLE_NAME_H

#include "convert/view/view.h"

/**
 * The name of a function that has one, without what a compiler has added to it. Where a JIT
 * compiler has put a place in the source after the name, only the file's own name stays.
 * The result is escaped, and lies in @p arena or in the view.
 */
struct opa_error *stable_name(const struct view *view, const struct view_function *function,
			      struct arena *arena, struct opa_bytes *ret);

#endif
