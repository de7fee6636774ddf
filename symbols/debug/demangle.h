#ifndef SYMBOLS_DEBUG_DEMANGLE_H
#define SYMBOLS_DEBUG_DEMANGLE_H

#include "common/arena.h"
#include "format/model.h"

enum demangle_mode {
	DEMANGLE_NORMAL,
	DEMANGLE_NONE,
	DEMANGLE_SMART, ///< Normal, and then demangle_shorten().
	DEMANGLE_SHORT, ///< Normal, and then name_shorten().
};

/**
 * Demangles a C++, Rust or D name, to at most 64 KiB. Any other is given back, and not copied; but
 * DEMANGLE_SHORT also shortens names that another tool has demangled. Of functions that
 * were folded into one, the first few are given.
 */
struct opa_error *demangle(struct arena *arena, struct opa_bytes name, enum demangle_mode mode,
			   struct opa_bytes *ret);

/** Likewise for a name in a file that is known to hold Ada, whose names look like those of C. */
struct opa_error *demangle_ada(struct arena *arena, struct opa_bytes name, struct opa_bytes *ret);

/** Tells by image whether it holds Ada, in an array for the caller to free(). */
struct opa_error *find_ada_images(const struct opa_profile *profile, bool **ret);

/** Drops "std::", anonymous namespaces and the standard library's default template arguments. */
struct opa_error *demangle_shorten(struct arena *arena, struct opa_bytes name,
				   struct opa_bytes *ret);

/**
 * Drops template arguments, parameters, the return type and anonymous namespaces, which leaves
 * "json::lexer::scan". Unless @p name is known to be C++ or Rust, it must look like C++, so that
 * names in Go, Java and scripts are given back as they are.
 */
struct opa_error *name_shorten(struct arena *arena, struct opa_bytes name, bool is_demangled,
			       struct opa_bytes *ret);

/**
 * The start of a mangled or demangled name, without what a compiler adds and may change in each
 * build: .llvm.123, .lto_priv.0, .constprop.1, .isra.0, .part.2, .cold, " [clone .isra.0]" and
 * Rust's hash. It is a key for matching two builds, and need not demangle.
 */
struct opa_bytes name_without_build_suffix(struct opa_bytes name);

#endif
