/* What the parts that identify a recording's images share. */
#ifndef IMPORT_PERF_SOURCES_H
#define IMPORT_PERF_SOURCES_H

#include "import/importer.h"
#include "import/perf/locality.h"
#include "track/jit.h"

struct sources {
	struct perf_data *recording;
	const struct import_target *target;
	struct image_set *set;
	struct arena arena; ///< Lasts for the import.
	struct kernel_place kernel;
	struct jit jit;
	bool boot_is_known;
	bool is_this_boot;
};

/** recorded_in_this_boot(), asked once. */
struct opa_error *sources_in_this_boot(struct sources *sources, bool *ret);

/**
 * Finds the file of @p image: by its build-id, if it has one, anywhere and in perf's cache; or
 * else on trust, in the places that the user named. Gives NULL if there is none.
 */
struct opa_error *sources_find_file(struct sources *sources, const struct image_description *image,
				    struct elf_file **ret);

/** Gives @p image an identity that nothing outside this recording shares. */
struct opa_error *sources_make_identity(struct sources *sources, uint64_t serial,
					struct image_description *image);

/** Adds an image with its @p file, which is consumed and may be NULL. */
struct opa_error *sources_add(struct sources *sources, const struct image_description *image,
			      struct elf_file *file, image_id *ret);

static inline void set_build_id(struct image_description *image, struct opa_bytes build_id)
{
	image->identity_kind = build_id.size ? OPA_IDENTITY_BUILD_ID : 0;
	image->identity = build_id;
}

#endif
