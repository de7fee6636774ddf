/* What the tracker needs to know about images, which a live machine and an import answer apart. */
#ifndef TRACK_IMAGE_FINDER_H
#define TRACK_IMAGE_FINDER_H

#include "track/address_space.h"
#include "track/record.h"

/** Marks an image as the finder's own note of a mapping, and not yet a member of the image set. */
#define IMAGE_PENDING (UINT32_C(1) << 31)

struct image_finder {
	/**
	 * Sets region->image for the mapping of a file, the vDSO, the kernel or a module. It may
	 * also correct the region's bounds and offset, or make it REGION_OPAQUE.
	 */
	struct opa_error *(*identify)(void *context, const struct record *map,
				      struct region *region);
	/** Whether the memory of a REGION_MAYBE_COPY equals its image. NULL if that cannot be told.
	 */
	bool (*holds_copy)(void *context, uint32_t pid, const struct region *region);
	void *context;
	/**
	 * Replaces an IMAGE_PENDING once a sample needs it, and may correct the region's offset.
	 * Most mappings are never sampled, so their files need not be looked for.
	 */
	struct opa_error *(*complete)(void *context, struct region *region);
};

/** Optional: is shown each new location in anonymous memory, and may give it a frame. */
struct anonymous_namer {
	struct opa_error *(*name)(void *context, uint32_t pid, struct opa_location *location);
	void *context;
};

#endif
