#include "symbols/debug/demangle.h"

#include "common/cursor.h"

// libiberty.h would declare basename() in conflict with the C library's.
#define HAVE_DECL_BASENAME 1
#include <libiberty/demangle.h>

struct opa_error *demangle(struct arena *arena, struct opa_bytes name, enum demangle_mode mode,
			   struct opa_bytes *ret)
{
	*ret = name;
	if (mode == DEMANGLE_NONE ||
	    !(bytes_start_with(name, "_Z") || bytes_start_with(name, "_R")) ||
	    memchr(name.data, '\0', name.size))
		return NULL;

	// What follows an @ is a symbol version or "plt", and no part of the mangling.
	struct cursor cursor = cursor_over(name, false);
	struct opa_bytes stem = cursor_until(&cursor, '@');
	AUTO_FREE char *mangled = strndup(stem.data, stem.size);
	if (!mangled)
		return error_no_memory();
	AUTO_FREE char *plain = cplus_demangle(mangled, DMGL_PARAMS | DMGL_ANSI | DMGL_AUTO);
	if (!plain)
		return NULL;
	TRY(arena_format(arena, ret, "%s%.*s", plain, (int)(name.size - stem.size),
			 name.data + stem.size));
	return mode == DEMANGLE_SMART ? demangle_shorten(arena, *ret, ret) : NULL;
}
