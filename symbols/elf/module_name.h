/* The names of kernel modules. */
#ifndef SYMBOLS_ELF_MODULE_NAME_H
#define SYMBOLS_ELF_MODULE_NAME_H

#include "common/cursor.h"

/** Recordings call a module "name", "[name]" or by the path of its file. This gives "name". */
static inline struct opa_bytes module_name(struct opa_bytes path)
{
	struct cursor name = cursor_over(bytes_base_name(path), false);
	cursor_skip(&name, bytes_start_with(path, "["));
	name = cursor_over(cursor_until(&name, ']'), false);
	return cursor_until(&name, '.');
}

/** The kernel's name for a module has underscores where its file's may have dashes. */
static inline bool module_names_match(struct opa_bytes a, struct opa_bytes b)
{
	bool match = a.size == b.size;
	for (size_t i = 0; match && i < a.size; i++)
		match = (a.data[i] == '-' ? '_' : a.data[i]) ==
			(b.data[i] == '-' ? '_' : b.data[i]);
	return match;
}

#endif
