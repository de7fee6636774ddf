#include "symbols/debug/demangle.h"

#include "common/cursor.h"

#include <setjmp.h>

// libiberty.h would declare basename() in conflict with the C library's.
#define HAVE_DECL_BASENAME 1
#include <libiberty/demangle.h>

enum {
	/** Each few bytes of a mangled name can double its plain form. */
	MAX_PLAIN_SIZE = 64 << 10
};

struct demangling {
	char text[MAX_PLAIN_SIZE];
	size_t size;
	jmp_buf too_long;
};

/** The demanglers cannot be told to stop. With a callback, they keep their state on the stack. */
static void take_piece(const char *piece, size_t size, void *context)
{
	struct demangling *demangling = context;
	if (size > MAX_PLAIN_SIZE - demangling->size)
		longjmp(demangling->too_long, 1);
	memcpy(demangling->text + demangling->size, piece, size);
	demangling->size += size;
}

static bool run_demanglers(const char *mangled, int flags, struct demangling *demangling)
{
	if (setjmp(demangling->too_long))
		return false;
	// Rust's older names are sound C++ names too.
	demangling->size = 0;
	if (rust_demangle_callback(mangled, flags, take_piece, demangling))
		return true;
	demangling->size = 0;
	return cplus_demangle_v3_callback(mangled, flags, take_piece, demangling);
}

struct opa_error *demangle(struct arena *arena, struct opa_bytes name, enum demangle_mode mode,
			   struct opa_bytes *ret)
{
	*ret = name;
	if (mode == DEMANGLE_NONE || memchr(name.data, '\0', name.size))
		return NULL;
	if (!bytes_start_with(name, "_Z") && !bytes_start_with(name, "_R"))
		return mode == DEMANGLE_SHORT ? name_shorten(arena, name, false, ret) : NULL;

	// What follows an @ is a symbol version or "plt", and no part of the mangling.
	struct cursor cursor = cursor_over(name, false);
	struct opa_bytes stem = cursor_until(&cursor, '@');
	AUTO_FREE char *mangled = strndup(stem.data, stem.size);
	if (!mangled)
		return error_no_memory();
	struct demangling plain;
	int flags = DMGL_PARAMS | DMGL_ANSI | (mode == DEMANGLE_SHORT ? DMGL_RET_DROP : 0);
	if (!run_demanglers(mangled, flags, &plain))
		return NULL;
	TRY(arena_format(arena, ret, "%.*s%.*s", (int)plain.size, plain.text,
			 (int)(name.size - stem.size), name.data + stem.size));
	if (mode == DEMANGLE_SHORT)
		return name_shorten(arena, *ret, true, ret);
	return mode == DEMANGLE_SMART ? demangle_shorten(arena, *ret, ret) : NULL;
}
