#ifndef FORMAT_ROW_SORT_H
#define FORMAT_ROW_SORT_H

#include "format/schema.h"

/** Fills @p ret with the places of @p count rows, from 0, sorted by their columns in turn. */
struct opa_error *rows_sort(const struct opa_profile *profile, const struct table_schema *schema,
			    const char *rows, uint32_t count, uint32_t *ret);

#endif
