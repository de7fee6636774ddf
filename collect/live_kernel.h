/* Where the running kernel and its modules lie, and what they are. */
#ifndef COLLECT_LIVE_KERNEL_H
#define COLLECT_LIVE_KERNEL_H

#include "common/intern.h"
#include "symbols/name/kallsyms.h"
#include "track/tracker.h"

/** Zeroed but for the images, it knows nothing yet. */
struct live_kernel {
	struct image_set *images;
	struct kallsyms *kallsyms;
	struct range core; ///< The kernel's own code; empty if its place is hidden.
	u32_vector named;  ///< The images that have their names from kallsyms.

	struct string_pool module_names;
	range_vector modules; ///< As /proc/modules last had them. A value is a name.
	uint64_t listed_at;
	uint64_t valid_until;
	bool is_settled; ///< The tracker knows all of those.
};

void live_kernel_deinit(struct live_kernel *kernel);

/**
 * Feeds the tracker the mappings that samplers do not report: the kernel's and modules'. Reading
 * their names takes 0.1 s, and seconds on a slow board.
 */
struct opa_error *live_kernel_announce(struct live_kernel *kernel, struct tracker *tracker);

/** Call with each record before the tracker gets it. Announces them whenever a sample needs it. */
struct opa_error *live_kernel_observe(struct live_kernel *kernel, struct tracker *tracker,
				      const struct record *record);

/** A module's functions, or with no name the kernel's; NULL if hidden. The next call ends it. */
struct opa_error *live_kernel_functions(struct live_kernel *kernel, struct tracker *tracker,
					struct opa_bytes module, const struct symbol_table **ret);

/** An image_finder's answer for those mappings. */
struct opa_error *live_kernel_identify(struct live_kernel *kernel, const struct map_record *map,
				       struct region *region);

/** Takes the kernel's names from a vmlinux file, which must be that of the running kernel. */
struct opa_error *live_kernel_use_file(struct live_kernel *kernel, const char *path);

#endif
