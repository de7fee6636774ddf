/* The images of what running processes map. */
#ifndef COLLECT_LIVE_IMAGES_H
#define COLLECT_LIVE_IMAGES_H

#include "collect/live_kernel.h"

struct live_images {
	struct image_set *images;
	struct live_kernel kernel;
	struct intern files; ///< So that each is fingerprinted, or compared with another, once.
	VECTOR(struct record) mappings; ///< By image, its last: how to find its file again.
	struct string_pool texts;	///< Of those.
	image_id vdso[2];		///< Of processes with 64-bit and with 32-bit addresses.
};

/** Leaves the set a part of the descriptors that are free now. */
struct opa_error *live_images_init(struct live_images *live, struct image_set *images);
void live_images_deinit(struct live_images *live);

/** The finder borrows @p live. */
struct image_finder live_images_finder(struct live_images *live);

#endif
