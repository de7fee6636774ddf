/*
 * The one way from an address to a symbol. A recording or an import names addresses as it meets
 * them (image_set.h), and a reader names those that are left (missing_names.h). Both do it here.
 */
#ifndef SYMBOLS_NAME_NAMER_H
#define SYMBOLS_NAME_NAMER_H

#include "symbols/elf/image_files.h"
#include "symbols/elf/symbol_table.h"

/** Where one image's names come from. Everything is borrowed. */
struct namer {
	const struct symbol_table *table; ///< NULL if it has none.
	/** From the image's addresses to the table's. If NULL, address 0 is `base` in the table. */
	const load_vector *loads;
	uint64_t base;
	const struct elf_file *binary; ///< Optional: shows the padding between functions.
};

/** Fills the zeroed @p ret from every file. It stays empty if one changed while it was read. */
struct opa_error *namer_read_files(const struct image_files *files, struct symbol_table *ret);

/** A symbol of a namer's table, and where it starts in the image. */
struct found_symbol {
	const struct symbol *symbol; ///< NULL if none holds the address.
	uint64_t start;
};

struct found_symbol namer_find(const struct namer *namer, uint64_t address);

/** Adds a symbol that was found to @p profile, and gives its row unless @p ret is NULL. */
struct opa_error *namer_add(const struct namer *namer, struct found_symbol found,
			    struct opa_profile *profile, opa_index image, opa_index *ret);

#endif
