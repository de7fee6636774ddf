#ifndef FORMAT_ROW_SORT_H
#define FORMAT_ROW_SORT_H

#include "common/sort.h"
#include "format/schema.h"

/** Sorts @p order, whose items are places in @p rows, by the rows' columns. Its keys are scratch.
 */
struct opa_error *rows_sort(const struct opa_profile *profile, const struct table_schema *schema,
			    const char *rows, struct keyed *order, size_t count);

#endif
