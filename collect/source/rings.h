/*
 * The kernel's ring buffers, and a thread that does nothing but empty them. Loading symbols or
 * waiting for a disk then delays records instead of losing them.
 */
#ifndef COLLECT_SOURCE_RINGS_H
#define COLLECT_SOURCE_RINGS_H

#include "common/bytes.h"
#include "common/vector.h"

struct rings;

/** Starts the thread, which inherits the caller's signal mask. There may be @p most rings. */
struct opa_error *rings_create(size_t most, struct rings **ret);
void rings_destroy(struct rings *rings);
DEFINE_GUARD(rings)

/** Maps a ring for each of the borrowed perf events @p fds, smaller if memory cannot be locked. */
struct opa_error *rings_add(struct rings *rings, const int *fds, size_t count, size_t size);

/** Empties the rings now, without waiting for the thread to. */
void rings_collect(struct rings *rings);

/** The same, unless too much is waiting to be taken. Returns whether it did. */
bool rings_try_collect(struct rings *rings);

/** Sees each ring's records as soon as they are read, and the least room that it had till then. */
typedef struct opa_error *ring_observer(void *context, struct opa_bytes records, size_t least_room);

/** It is called on any thread, one call at a time. NULL ends that. */
void rings_observe(struct rings *rings, ring_observer *observe, void *context);

/** Ends the thread, after it has emptied the rings once more. */
void rings_stop(struct rings *rings);

/** After rings_stop(): whether a ring was ever too full for the largest record. */
bool rings_have_filled(const struct rings *rings);

/** Readable when there is something to take. */
int rings_ready_fd(const struct rings *rings);

/** Replaces @p records by those read since the last call, with a mark after each round. */
struct opa_error *rings_take(struct rings *rings, char_vector *records);

#endif
