/* What a binary says of its separate debug file, and where such files are by convention. */
#ifndef SYMBOLS_ELF_DEBUG_LINK_H
#define SYMBOLS_ELF_DEBUG_LINK_H

#include "symbols/elf/elf_file.h"

#define DEBUG_ROOT "/usr/lib/debug"

/** The name of the separate debug file, and its CRC; or no bytes. */
struct opa_bytes elf_debug_link(const struct elf_file *file, uint32_t *crc);

/** Finds the path and the id of the file to which dwz moved part of the DWARF of @p file. */
bool elf_supplement_link(const struct elf_file *file, struct opa_bytes *path, struct opa_bytes *id);

/** The id by which other files refer to @p supplement. Before DWARF 5 it is the build-id. */
struct opa_bytes elf_supplement_id(const struct elf_file *supplement);

bool elf_crc_is(const struct elf_file *file, uint32_t expected);

/** False if the two cannot be of one program, though their build-ids may be equal. */
bool elf_debug_file_fits(const struct elf_file *binary, const struct elf_file *debug);

/** @p build_id has two bytes or more. */
struct opa_error *debug_path_by_build_id(struct arena *arena, struct opa_bytes build_id,
					 const char **ret);

#define DEBUG_LINK_PLACES 3

/** Where the file called @p link may be, for the binary at the absolute @p binary_path. */
struct opa_error *debug_paths_by_link(struct arena *arena, const char *binary_path,
				      struct opa_bytes link, const char *ret[DEBUG_LINK_PLACES]);

/** Looks in those places alone, for the collector, which has no other search. May give NULL. */
struct opa_error *elf_open_debug_file(const struct elf_file *binary, struct elf_file **ret);

#endif
