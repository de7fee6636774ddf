/*
 * One thread's waits since its time was last written, and the sharing of that time among stacks.
 *
 * A wait lasts until the thread has a CPU again, since no record tells when it was woken. But the
 * kernel adds up the time on run queues and on CPUs, and each probe reads the sums. That divides
 * the waits since the last probe into a part that was blocked, one that was runnable, and the cost
 * of the switches, which the kernel counts as running.
 *
 * A wait can be probed only while it is blocked, and so a short one only by chance. Waits are
 * therefore put in classes, each of blocked times within a factor of two. Those of a class that
 * were probed are the sample that stands for all of it. A class has no stack if none of it was
 * probed. Nor has a wait that was too long to have been missed by chance.
 */
#ifndef COLLECT_WAITS_WAIT_POOL_H
#define COLLECT_WAITS_WAIT_POOL_H

#include "collect/waits/observation.h"
#include "common/vector.h"
#include "format/wall_clock.h"

struct wait {
	uint64_t time;
	uint64_t length;
	uint64_t unwritten; ///< The part of its length that is still to be written.
	uint64_t interval;  ///< As in struct observation; 0 if it was not probed.
	opa_index stack;
};

/** Zeroed means empty. */
struct wait_pool {
	struct wait_classes *classes;
	VECTOR(struct probed_wait) probed;
	size_t divided;		 ///< How many of those have been.
	uint64_t undivided_time; ///< Of all waits.
};

void wait_pool_deinit(struct wait_pool *pool);

struct opa_error *wait_pool_add(struct wait_pool *pool, const struct wait *wait);

/** Divides the waits since the last call, which were not blocked for so long in all. */
void wait_pool_divide(struct wait_pool *pool, struct awake_time awake);

/** @p wait is NULL for time that has no stack. */
typedef struct opa_error *wait_writer(void *context, const struct wait *wait,
				      enum thread_state state, uint64_t weight);

/**
 * Writes the time, and empties the pool. What has not been divided counts as blocked, except that
 * up to @p most_held of it that has no stack may stay for the next division.
 */
struct opa_error *wait_pool_drain(struct wait_pool *pool, uint64_t most_held, wait_writer *write,
				  void *context);

#endif
