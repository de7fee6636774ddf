/* The identities and names of a recording's kernel and modules. */
#ifndef IMPORT_PERF_KERNEL_H
#define IMPORT_PERF_KERNEL_H

#include "common/task.h"
#include "import/perf/sources.h"
#include "symbols/name/kallsyms.h"

/** Set the first member and zero the rest. */
struct kernel_images {
	struct sources *sources;

	struct kallsyms *list;
	enum list_origin {
		LIST_VOUCHED_FOR, ///< By the user, or by being part of the recording.
		LIST_OF_THIS_MACHINE,
		LIST_FROM_CACHE,
	} origin;
	struct namer namer; ///< Of the kernel itself, from the list.
	image_id image;
	uint64_t shift;

	// The running kernel takes 0.1 s to print its list, so `list` is at first only its start.
	struct task reading;
	struct kallsyms *whole_list;
};

void kernel_images_deinit(struct kernel_images *kernel);

/**
 * Adds the kernel. Its anchor is operf's if that can be found; @p shift then turns an offset from
 * the recorded anchor into one from that.
 */
struct opa_error *kernel_images_add_kernel(struct kernel_images *kernel, image_id *ret,
					   uint64_t *shift);

struct opa_error *kernel_images_add_module(struct kernel_images *kernel,
					   const struct map_record *map, image_id *ret);

/** Call this before the kernel's addresses are named. */
struct opa_error *kernel_images_await_names(struct kernel_images *kernel);

#endif
