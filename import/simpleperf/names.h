/* Naming a recording's addresses from the symbols that simpleperf put in it. */
#ifndef IMPORT_SIMPLEPERF_NAMES_H
#define IMPORT_SIMPLEPERF_NAMES_H

#include "import/simpleperf/simpleperf.h"
#include "symbols/elf/symbol_table.h"

struct embedded_names {
	const struct simpleperf *simpleperf;
	VECTOR(struct symbol_table) tables; ///< By file.
	struct symbol_table generated;
	struct string_pool methods; ///< The names of generated functions.
	struct intern bindings;
	u32_vector last_binding; ///< By image.
};

/** @p simpleperf is borrowed. */
void embedded_names_init(struct embedded_names *names, const struct simpleperf *simpleperf);
void embedded_names_deinit(struct embedded_names *names);

/** The name of the one image that stands for many made-up files, such as that at @p path. */
struct opa_bytes generated_image_name(const struct embedded_names *names, struct opa_bytes path);

/**
 * Gives the address in that image of a mapping of generated code, which is one function. Run-time
 * addresses would not do: ART gives those of a discarded method to another, and compiles a method
 * again in another place. So each name gets a range of its own.
 */
struct opa_error *embedded_names_place(struct embedded_names *names, const struct map_record *map,
				       uint64_t *ret);

/** Notes that @p map had the row @p image at its start, and map->offset for its address there. */
struct opa_error *embedded_names_bind(struct embedded_names *names,
				      const struct opa_profile *profile, opa_index image,
				      const struct map_record *map);

/** Adds the symbols of the locations in the images that have been bound. */
struct opa_error *embedded_names_add(struct embedded_names *names, struct opa_profile *profile);

#endif
