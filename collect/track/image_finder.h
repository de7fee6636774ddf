/* What the tracker needs to know about images, which a live machine and an import answer apart. */
#ifndef COLLECT_TRACK_IMAGE_FINDER_H
#define COLLECT_TRACK_IMAGE_FINDER_H

#include "collect/track/address_space.h"
#include "collect/track/record.h"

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
};

#endif
