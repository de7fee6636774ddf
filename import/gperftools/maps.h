/* The copy of /proc/self/maps that ends a CPU profile of gperftools, and the files that it names.
 */
#ifndef IMPORT_GPERFTOOLS_MAPS_H
#define IMPORT_GPERFTOOLS_MAPS_H

#include "common/ranges.h"
#include "import/importer.h"

struct listed_mapping {
	uint64_t start, end, offset, inode;
	struct opa_bytes path;
	opa_index image; ///< 0 until an address lies in it.
};

/** Set the members above the blank line. They are borrowed. */
struct memory_map {
	const struct import_target *target;
	int64_t written_at; ///< The profile's mtime in nanoseconds; 0 for a pipe.

	VECTOR(struct listed_mapping) mappings; ///< Those that hold code.
	range_vector ranges;
	struct image_set *images;
	struct arena paths;
};

void memory_map_deinit(struct memory_map *map);

/** Borrows @p text. Lines that are no mappings are passed over, as the format asks. */
struct opa_error *memory_map_read(struct memory_map *map, struct opa_bytes text);

/** Gives the location of @p address, or 0 if it lies in no mapping. */
struct opa_error *memory_map_locate(struct memory_map *map, uint64_t address, enum opa_role role,
				    opa_index *ret);

/** Gives the image of the program, which is listed first; 0 if there is none. */
struct opa_error *memory_map_program(struct memory_map *map, opa_index *ret);

#endif
