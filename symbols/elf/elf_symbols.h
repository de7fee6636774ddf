/* Reading the functions of an ELF file, at their link addresses. Malformed parts are passed over.
 */
#ifndef SYMBOLS_ELF_ELF_SYMBOLS_H
#define SYMBOLS_ELF_ELF_SYMBOLS_H

#include "symbols/elf/elf_file.h"
#include "symbols/elf/symbol_table.h"

/** Adds everything below that applies, and the file's symbol tables. Does not finish the table. */
struct opa_error *elf_add_symbols(const struct elf_file *file, struct symbol_table *table);

/** Adds NAME@plt for each stub whose target is known, and the section's name for the rest. */
struct opa_error *elf_add_plt_stubs(const struct elf_file *file, struct symbol_table *table);

/** Adds the bounds of each function in the unwind tables, which survive stripping. */
struct opa_error *elf_add_function_bounds(const struct elf_file *file, struct symbol_table *table);

#endif
