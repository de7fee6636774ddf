/* The files under some folders, by name. Zeroed means none. */
#ifndef SYMBOLS_FIND_FILE_INDEX_H
#define SYMBOLS_FIND_FILE_INDEX_H

#include "common/intern.h"

typedef VECTOR(const char *) path_vector;

struct file_index {
	struct string_pool folders;
	struct string_pool paths;
	struct string_pool names;
	u32_vector last_with_name;     ///< By name: a path.
	u32_vector previous_with_name; ///< By path.
};

void file_index_deinit(struct file_index *index);

/** Lists the files at every depth under @p folder, unless that has been done. */
struct opa_error *file_index_add(struct file_index *index, struct opa_bytes folder);

/**
 * Appends the files that are called @p name, in the order of their folders. Modules go by the
 * kernel's name for them: "a_b.ko" also finds a-b.ko.xz and a-b.ko.debug. The paths last as long as
 * the index.
 */
struct opa_error *file_index_find(struct file_index *index, struct opa_bytes name,
				  path_vector *ret);

#endif
