/* The executable regions of one process, or of the kernel, at one moment. */
#ifndef TRACK_ADDRESS_SPACE_H
#define TRACK_ADDRESS_SPACE_H

#include "symbols/name/image_set.h"

enum region_kind {
	REGION_IMAGE,
	REGION_OPAQUE,	   ///< Its addresses are secret, and all count as the image's address 0.
	REGION_ANONYMOUS,  ///< Has a label and no image.
	REGION_MAYBE_COPY, ///< Anonymous, in the place of an image, and not yet compared with it.
	REGION_COPY,	   ///< Anonymous, and found to hold the image's bytes.
};

/**
 * Most mappings are never sampled, so a finder may put off looking for their files. It then gives
 * its own number for the mapping in `pending`, and the id stays 0 until a sample needs it.
 */
struct mapped_image {
	image_id id;
	uint32_t pending;
};

static inline bool mapped_image_exists(struct mapped_image image)
{
	return image.id || image.pending;
}

struct region {
	uint64_t start;
	uint64_t end;
	uint64_t offset; ///< The image's address at start.
	uint64_t time;
	enum region_kind kind;
	struct mapped_image image;
	uint32_t label;
	opa_index row; ///< Of the image, once a sample has made this mapping part of the profile.
};

/** Sorted, and never overlapping. */
typedef VECTOR(struct region) address_space;

/**
 * Maps @p region over whatever was there; what sticks out on either side stays. Where anonymous
 * memory takes an image's place, that part becomes REGION_MAYBE_COPY.
 */
struct opa_error *address_space_map(address_space *space, const struct region *region);

/** The region that holds @p address, or NULL. */
struct region *address_space_find(const address_space *space, uint64_t address);

/** The first region that has any address from @p start up to @p end, or NULL. */
struct region *address_space_overlap(const address_space *space, uint64_t start, uint64_t end);

#endif
