/*
 * Adding to a profile the names and load segments that it lacks. Addresses are taken image by
 * image, and files are looked for only where something is missing.
 */
#ifndef SYMBOLS_NAME_MISSING_NAMES_H
#define SYMBOLS_NAME_MISSING_NAMES_H

#include "common/notices.h"
#include "symbols/elf/image_files.h"
#include "symbols/elf/symbol_table.h"

struct code_address {
	uint64_t address;
	opa_index image;
	opa_index symbol; ///< The row that holds it, or 0.
	bool is_sampled;  ///< A stack ends here.
};

/** The addresses in one image, in order. */
struct image_addresses {
	opa_index image;
	struct code_address *items;
	size_t count;
	const struct opa_lookup *held; ///< What the profile had at the start.
};

/** Adds lines in the same pass, so that each image's files are found once. */
struct line_source {
	struct opa_error *(*are_lacking)(void *context, const struct image_addresses *addresses,
					 bool *ret);
	/** Is called once the addresses have their names. */
	struct opa_error *(*add)(void *context, const struct image_addresses *addresses,
				 const struct image_files *files);
	void *context;
};

/** Everything is borrowed. */
struct name_sources {
	struct file_source files;
	const char *kallsyms;	  ///< Optional: the path of a copy of /proc/kallsyms.
	struct line_source lines; ///< Optional.
	/** Optional: for the machines whose stubs symbols/elf does not decode. */
	struct opa_error *(*add_stubs)(const struct elf_file *binary, struct symbol_table *table);
	struct notices *notices;
};

/** Adds what the profile's locations lack. */
struct opa_error *profile_add_names(struct opa_profile *profile,
				    const struct name_sources *sources);

typedef VECTOR(struct opa_location) location_vector;

/** Likewise adds the symbols at @p locations, which need not be among the profile's. */
struct opa_error *profile_add_names_at(struct opa_profile *profile,
				       const location_vector *locations,
				       const struct name_sources *sources);

#endif
