/* What the spelling of a stored name says about its function. */
#ifndef SYMBOLS_ELF_SYMBOL_NAME_H
#define SYMBOLS_ELF_SYMBOL_NAME_H

#include "common/cursor.h"

/** Identical functions that share one copy of their code have one symbol, named "f = g = h". */
#define FOLDED_SEPARATOR " = "

/** Takes the next name from those of a folded function. */
static inline struct opa_bytes next_folded_name(struct cursor *names)
{
	struct opa_bytes name = cursor_until(names, ' ');
	if (names->left && !bytes_are(cursor_until(names, ' '), "="))
		names->overrun = true;
	return name;
}

/** A mangled name has no spaces, so a name that another tool has demangled is never split. */
static inline bool name_is_folded(struct opa_bytes name)
{
	struct cursor names = cursor_over(name, false);
	size_t count = 0;
	for (; names.left && !names.overrun; count++)
		next_folded_name(&names);
	return count > 1 && !names.overrun;
}

/**
 * Ada's names look like those of C, so only an image as a whole tells. Its main subprogram and its
 * run-time library have names like these.
 */
static inline bool name_shows_ada(struct opa_bytes name)
{
	return bytes_start_with(name, "_ada_") || bytes_start_with(name, "__gnat_");
}

#endif
