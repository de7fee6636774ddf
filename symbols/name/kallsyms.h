/* A kernel's symbols, from /proc/kallsyms or a copy of it. */
#ifndef SYMBOLS_NAME_KALLSYMS_H
#define SYMBOLS_NAME_KALLSYMS_H

#include "symbols/elf/symbol_table.h"

struct kallsyms;

/** Lines that make no sense are passed over. Hidden addresses give an empty list. */
struct opa_error *kallsyms_read(const char *path, struct kallsyms **ret);
void kallsyms_destroy(struct kallsyms *kallsyms);
DEFINE_GUARD(kallsyms)

/**
 * The functions of a module, or of the kernel itself if @p module is empty; NULL if it has none.
 * Each ends at the next symbol of any owner.
 */
const struct symbol_table *kallsyms_of(const struct kallsyms *kallsyms, struct opa_bytes module);

/** The address of one of the kernel's bounds, such as _text, _stext and _etext; or 0. */
uint64_t kallsyms_bound(const struct kallsyms *kallsyms, struct opa_bytes name);

/** Reads only as far as the kernel's symbol @p name. Gives 0 if it is absent or hidden. */
struct opa_error *kallsyms_read_address(const char *path, struct opa_bytes name, uint64_t *ret);

#endif
