/* ELF files, and parts of them, that are compressed. */
#ifndef SYMBOLS_FIND_UNPACK_H
#define SYMBOLS_FIND_UNPACK_H

#include "common/arena.h"
#include "common/notices.h"
#include "symbols/elf/elf_file.h"

/** As elf_file_open(), but also for a compressed file, as modules often are. One that inflates too
 * far gets a warning. */
struct opa_error *unpack_open(const char *path, struct notices *notices, struct elf_file **ret);

/** The symbol table that some distributions leave in .gnu_debugdata; NULL if there is none. */
struct opa_error *unpack_mini_debug_info(const struct elf_file *binary, const char *name,
					 struct notices *notices, struct elf_file **ret);

/**
 * Inflates the sections that are compressed with zstd, into @p arena, where libelf is too old to.
 * They are then invalid once the arena is freed. The file must have passed elf_check_inflation().
 */
struct opa_error *unpack_zstd_sections(const struct elf_file *file, struct arena *arena);

/** Likewise restores the closing zero that opjitconv leaves out of a .jo file's abbreviations. */
struct opa_error *unpack_cut_abbreviations(const struct elf_file *file, struct arena *arena);

/** A file with no name that holds @p bytes, for libraries that read only descriptors. */
struct opa_error *memory_file_create(struct opa_bytes bytes, int *ret);

#endif
