/* Lines and inlined frames from Go's own table, for programs that were built without DWARF. */
#ifndef SYMBOLS_DEBUG_GO_LINES_H
#define SYMBOLS_DEBUG_GO_LINES_H

#include "symbols/debug/debug_info.h"

/** Adds the rows of lines that cover @p requests. Does nothing if the binary is not Go's. */
struct opa_error *go_add_lines(const struct image_files *files, struct opa_profile *profile,
			       opa_index image, const line_request_vector *requests);

#endif
