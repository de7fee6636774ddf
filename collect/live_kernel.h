/* Where the running kernel and its modules lie, and what they are. */
#ifndef COLLECT_LIVE_KERNEL_H
#define COLLECT_LIVE_KERNEL_H

#include "collect/track/tracker.h"

/** Feeds the tracker the mappings that perf events do not report: the kernel's and modules'. */
struct opa_error *live_kernel_announce(struct tracker *tracker);

/** An image_finder's answer for those mappings. */
struct opa_error *live_kernel_identify(struct image_set *images, const struct map_record *map,
				       struct region *region);

/** Takes the kernel's names from a vmlinux file, which must be that of the running kernel. */
struct opa_error *live_kernel_use_file(struct image_set *images, const char *path);

#endif
