/* What the tracker needs to know about images, which a live machine and an import answer apart. */
#ifndef TRACK_IMAGE_FINDER_H
#define TRACK_IMAGE_FINDER_H

#include "track/address_space.h"
#include "track/record.h"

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
	/** Gives a pending image its id, and may correct the region's offset. */
	struct opa_error *(*complete)(void *context, struct region *region);
	bool is_live; ///< The processes are running on this machine now.
};

/** Only a live machine can tell whether a program was started through a symbolic link. */
struct alias_finder {
	/**
	 * Gives the link's path, which stays valid, for a process called @p name that runs @p file;
	 * or no bytes.
	 */
	struct opa_error *(*find)(void *context, uint32_t pid, struct opa_bytes name,
				  struct opa_bytes file, struct opa_bytes *ret);
	void *context;
};

/** Whether running @p path gives a task this name. The kernel cuts it to 15 bytes. */
static inline bool is_name_of_task(struct opa_bytes name, struct opa_bytes path)
{
	struct opa_bytes file = bytes_base_name(path);
	return bytes_equal(name, file) ||
	       (file.size > 15 && bytes_equal(name, bytes_at(file.data, 15)));
}

#endif
