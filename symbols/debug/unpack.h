/* ELF files that are compressed as a whole, with gzip, xz or zstd. */
#ifndef SYMBOLS_DEBUG_UNPACK_H
#define SYMBOLS_DEBUG_UNPACK_H

#include "symbols/elf/elf_file.h"

/** As elf_file_open(), but also for a compressed module. */
struct opa_error *unpack_open(const char *path, struct elf_file **ret);

/** The symbol table that some distributions leave in .gnu_debugdata; NULL if there is none. */
struct opa_error *unpack_mini_debug_info(const struct elf_file *binary, struct elf_file **ret);

/** A file with no name that holds @p bytes, for libraries that read only descriptors. */
struct opa_error *memory_file_create(struct opa_bytes bytes, int *ret);

#endif
