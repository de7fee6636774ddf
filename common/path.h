#ifndef COMMON_PATH_H
#define COMMON_PATH_H

#include "common/error.h"

#include <stdio.h>

/** Gives "FOLDER/NAME", for the caller to free(). */
static inline struct opa_error *path_join(const char *folder, const char *name, char **ret)
{
	if (asprintf(ret, "%s/%s", folder, name) < 0)
		*ret = NULL;
	return *ret ? NULL : error_no_memory();
}

#endif
