/* Section headers of our own making, so that libelf and libdw can read what has none. */
#ifndef SYMBOLS_ELF_MADE_SECTIONS_H
#define SYMBOLS_ELF_MADE_SECTIONS_H

#include "symbols/elf/elf_file.h"

/**
 * Adds headers for @p sections, which are numbered from 1, to @p image. That is empty, or holds
 * the whole of a file that has none. @p header gives the class, the byte order and the machine.
 */
struct opa_error *append_sections(char_vector *image, GElf_Ehdr header,
				  const struct elf_section *sections, size_t count);

/** Adds an entry to the bytes of a symbol table. */
struct opa_error *append_symbol(char_vector *table, const GElf_Ehdr *header, GElf_Sym symbol);

/**
 * Fills the zeroed @p ret with a copy of @p file, which has lost its section headers, and with
 * those that its segments and its dynamic table still show.
 */
struct opa_error *restore_sections(const struct elf_file *file, char_vector *ret);

#endif
