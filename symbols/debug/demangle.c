#include "symbols/debug/demangle.h"

#include "symbols/elf/symbol_name.h"

#include <ctype.h>
#include <setjmp.h>

// libiberty.h would declare basename() in conflict with the C library's.
#define HAVE_DECL_BASENAME 1
#include <libiberty/demangle.h>

enum {
	/** Each few bytes of a mangled name can double its plain form. */
	MAX_PLAIN_SIZE = 64 << 10,
	/** A linker can fold thousands of small functions into one. */
	MAX_FOLDED_SHOWN = 4,
	MAX_D_SIZE = 8 << 10,
	MAX_D_PLAIN_SIZE = 64 << 20,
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

/** Whether the reference at @p code, just after a Q, is to a name and not to a type. */
static bool refers_to_name(struct opa_bytes name, struct cursor code)
{
	size_t position = name.size - code.left - 1, distance = 0;
	// It is a distance in base 26, whose last digit is in lower case.
	for (uint8_t digit = 'A'; isupper(digit) && distance <= position;) {
		digit = cursor_u8(&code);
		distance = distance * 26 + (size_t)(tolower(digit) - 'a');
	}
	return distance <= position && isdigit((unsigned char)name.data[position - distance]);
}

/** D's demangler has no callback, so the growth that references to types allow is bounded first. */
static bool is_bounded_in_d(struct opa_bytes name)
{
	uint64_t most = name.size;
	struct cursor code = cursor_over(name, false);
	while (code.left && most <= MAX_D_PLAIN_SIZE)
		if (cursor_u8(&code) == 'Q' && !refers_to_name(name, code))
			most += most / 2;
	return name.size <= MAX_D_SIZE && most <= MAX_D_PLAIN_SIZE;
}

/** libiberty overruns its buffer if a name has several of the endings that it spells out. */
static bool is_bounded_in_ada(struct opa_bytes name)
{
	const char *stream = memchr(name.data, 'S', name.size);
	return !stream || !memmem(stream, name.size - (size_t)(stream - name.data), "__", 2);
}

/** For the demanglers that allocate their result. Leaves *ret as it is if they fail. */
static struct opa_error *demangle_with(char *(*demangler)(const char *, int), struct arena *arena,
				       struct opa_bytes name, struct opa_bytes *ret)
{
	struct cursor cursor = cursor_over(name, false);
	struct opa_bytes stem = cursor_until(&cursor, '@');
	AUTO_FREE char *mangled = strndup(stem.data, stem.size);
	if (!mangled)
		return error_no_memory();
	AUTO_FREE char *plain = demangler(mangled, DMGL_PARAMS | DMGL_ANSI);
	// Ada's gives back what it cannot read, between < and >.
	if (!plain || plain[0] == '<' || strlen(plain) > MAX_PLAIN_SIZE)
		return NULL;
	return arena_format(arena, ret, "%s%.*s", plain, (int)(name.size - stem.size),
			    name.data + stem.size);
}

struct opa_error *demangle_ada(struct arena *arena, struct opa_bytes name, struct opa_bytes *ret)
{
	*ret = name;
	return is_bounded_in_ada(name) ? demangle_with(ada_demangle, arena, name, ret) : NULL;
}

static struct opa_error *demangle_one(struct arena *arena, struct opa_bytes name,
				      enum demangle_mode mode, struct opa_bytes *ret)
{
	*ret = name;
	if (bytes_start_with(name, "_ada_"))
		return demangle_ada(arena, name, ret);
	if (bytes_start_with(name, "_D"))
		return is_bounded_in_d(name) ? demangle_with(dlang_demangle, arena, name, ret)
					     : NULL;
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

/** Names that come out alike, as short ones of a template do, are shown once. */
static struct opa_error *demangle_folded(struct arena *arena, struct opa_bytes name,
					 enum demangle_mode mode, struct opa_bytes *ret)
{
	struct opa_bytes shown[MAX_FOLDED_SHOWN + 1];
	size_t count = 0;
	for (struct cursor names = cursor_over(name, false);
	     names.left && count < ARRAY_SIZE(shown);) {
		TRY(demangle_one(arena, next_folded_name(&names), mode, &shown[count]));
		size_t first = 0;
		while (!bytes_equal(shown[first], shown[count]))
			first++;
		count += first == count;
	}
	shown[MAX_FOLDED_SHOWN] = bytes_of("...");
	for (size_t i = 0; i < count; i++)
		TRY(arena_format(arena, ret, "%.*s%s%.*s", i ? (int)ret->size : 0, ret->data,
				 i ? FOLDED_SEPARATOR : "", BYTES_FORMAT(shown[i])));
	return NULL;
}

struct opa_error *demangle(struct arena *arena, struct opa_bytes name, enum demangle_mode mode,
			   struct opa_bytes *ret)
{
	*ret = name;
	if (mode == DEMANGLE_NONE || memchr(name.data, '\0', name.size))
		return NULL;
	return name_is_folded(name) ? demangle_folded(arena, name, mode, ret)
				    : demangle_one(arena, name, mode, ret);
}

struct opa_error *find_ada_images(const struct opa_profile *profile, bool **ret)
{
	TRY(ALLOCATE(*ret, (size_t)opa_count(profile, OPA_IMAGES) + 1));
	for (opa_index i = 1; i <= opa_count(profile, OPA_SYMBOLS); i++) {
		const struct opa_symbol *symbol = &opa_symbols(profile)[i];
		(*ret)[symbol->image] |= name_shows_ada(opa_text_get(profile, symbol->name));
	}
	return NULL;
}
