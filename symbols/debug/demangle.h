#ifndef SYMBOLS_DEBUG_DEMANGLE_H
#define SYMBOLS_DEBUG_DEMANGLE_H

#include "common/arena.h"

enum demangle_mode {
	DEMANGLE_NORMAL,
	DEMANGLE_NONE,
	DEMANGLE_SMART, ///< Normal, and then demangle_shorten().
};

/** Demangles a C++ or Rust name, to at most 64 KiB. Any other is given back, and not copied. */
struct opa_error *demangle(struct arena *arena, struct opa_bytes name, enum demangle_mode mode,
			   struct opa_bytes *ret);

/** Drops "std::", anonymous namespaces and the standard library's default template arguments. */
struct opa_error *demangle_shorten(struct arena *arena, struct opa_bytes name,
				   struct opa_bytes *ret);

#endif
