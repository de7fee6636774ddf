/* Reading the functions of an ELF file, at their link addresses. Malformed parts are passed over.
 */
#ifndef SYMBOLS_ELF_ELF_SYMBOLS_H
#define SYMBOLS_ELF_ELF_SYMBOLS_H

#include "symbols/elf/elf_file.h"
#include "symbols/elf/symbol_table.h"

/** Adds everything below that applies, and the file's symbol tables. Does not finish the table. */
struct opa_error *elf_add_symbols(const struct elf_file *file, struct symbol_table *table);

/**
 * Adds the symbol table of a separate debug file, or of MiniDebugInfo, whose addresses are
 * @p shift above the binary's. @p binary may be NULL.
 */
struct opa_error *elf_add_debug_symbols(const struct elf_file *file, const struct elf_file *binary,
					uint64_t shift, struct symbol_table *table);

/** Finds the link address of the section, or else of the symbol, that is called @p name. */
bool elf_find_anchor(const struct elf_file *file, const char *name, uint64_t *ret);

/**
 * Adds, for 32-bit ARM and AArch64, where each instruction set and each pool of data starts. A
 * range's value is 'a', 't', 'x' or 'd', and it runs on to the end of the addresses.
 */
struct opa_error *elf_add_markers(const struct elf_file *file, uint64_t shift, range_vector *ret);

/**
 * Adds NAME@plt for each stub whose target is known, and the section's name for the rest.
 * @p resolvers is a finished table of the file's indirect functions.
 */
struct opa_error *elf_add_plt_stubs(const struct elf_file *file,
				    const struct symbol_table *resolvers,
				    struct symbol_table *table);

/** Adds TARGET@plt. */
struct opa_error *add_plt_stub(struct symbol_table *table, uint64_t start, uint64_t size,
			       struct opa_bytes target);

/** The function that a stub leads to, if @p name is what a linker calls a stub; or no bytes. */
struct opa_bytes plt_symbol_target(const struct elf_file *file, const char *name);

/** Adds the bounds of each function in the unwind tables, which survive stripping. */
struct opa_error *elf_add_function_bounds(const struct elf_file *file, struct symbol_table *table);

#endif
