/* Finding a sample's user-space callers from its registers and a copy of its stack. */
#ifndef TRACK_UNWINDER_H
#define TRACK_UNWINDER_H

#include "track/record.h"
#include "track/tasks.h"

struct unwinder;

/** @p tasks is borrowed. @p max_depth is where the kernel stops following frame pointers. */
struct opa_error *unwinder_create(struct tasks *tasks, uint32_t max_depth, struct unwinder **ret);
void unwinder_destroy(struct unwinder *unwinder);
DEFINE_GUARD(unwinder)

/** Frees the tables of images whose files have been closed. */
void unwinder_sweep(struct unwinder *unwinder);

/**
 * Replaces the user part of a sample's chain, until the next call, and sets its `cut`. track/walk.h
 * says how. An architecture that it does not know is left as it is.
 */
struct opa_error *unwinder_unwind(struct unwinder *unwinder, const address_space *space,
				  struct record *record);

#endif
