#ifndef COMMON_PATH_H
#define COMMON_PATH_H

#include "common/bytes.h"
#include "common/error.h"

#include <stdarg.h>
#include <stdio.h>

/** Gives "FOLDER/NAME", for the caller to free(). */
static inline struct opa_error *path_join(const char *folder, const char *name, char **ret)
{
	if (asprintf(ret, "%s/%s", folder, name) < 0)
		*ret = NULL;
	return *ret ? NULL : error_no_memory();
}

/** As vasprintf(). */
static inline __attribute__((format(printf, 2, 0))) struct opa_error *
path_format(char **ret, const char *format, va_list arguments)
{
	if (vasprintf(ret, format, arguments) < 0)
		*ret = NULL;
	return *ret ? NULL : error_no_memory();
}

/** All up to the last slash, and the slash. */
static inline struct opa_bytes folder_of_path(struct opa_bytes path)
{
	return bytes_at(path.data, path.size - bytes_base_name(path).size);
}

#endif
