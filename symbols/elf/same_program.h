/* Telling apart files that share a build-id: linkers have repeated ids, and tools patch files. */
#ifndef SYMBOLS_ELF_SAME_PROGRAM_H
#define SYMBOLS_ELF_SAME_PROGRAM_H

#include "symbols/elf/elf_file.h"

/** A hash of where the file's code lies. It is never 0, and stripping does not change it. */
uint64_t elf_layout_hash(const struct elf_file *file);

/**
 * Whether two files with one layout hash load the same bytes, and give them the same names if both
 * have any. A file whose descriptor has been closed is compared by the size of its names.
 */
bool elf_is_same_program(const struct elf_file *a, const struct elf_file *b);

#endif
