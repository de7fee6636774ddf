/*
 * One thread's waits since its time was last written, and the sharing of that time among stacks.
 *
 * Every wait's length is known, but a short wait is probed only by chance. Waits are therefore put
 * in classes, each of lengths within a factor of two, and those of a class that were probed are the
 * sample that stands for all of it. A class has no stack if none of it was probed. Nor has a wait
 * that was too long to have been missed by chance.
 *
 * A wait lasts until the thread has a CPU again, since no record tells when it was woken. The
 * kernel does add up the time on run queues, and that is taken out of the waits as preempted.
 */
#ifndef COLLECT_WAITS_WAIT_POOL_H
#define COLLECT_WAITS_WAIT_POOL_H

#include "common/vector.h"
#include "track/wall_clock.h"

enum {
	WAIT_CLASS_COUNT = 20
};

struct wait {
	uint64_t time;
	uint64_t length;
	uint64_t unwritten; ///< The part of its length that is still to be written.
	uint64_t interval;  ///< As in struct observation; 0 if it was not probed.
	opa_index stack;
};

struct wait_class {
	uint64_t time;
	uint64_t runnable_time;
	uint64_t recent_time; ///< These two are of the waits since wait_pool_add_delay().
	uint64_t recent_count;
};

/** Zeroed means empty. */
struct wait_pool {
	struct wait_class *classes; ///< From 2 microseconds or less, to half a second or more.
	VECTOR(struct wait) probed;
};

void wait_pool_deinit(struct wait_pool *pool);

struct opa_error *wait_pool_add(struct wait_pool *pool, const struct wait *wait);

/** The waits since the last call ended with @p delay in all between being woken and running. */
void wait_pool_add_delay(struct wait_pool *pool, uint64_t delay);

/** @p wait is NULL for time that has no stack. */
typedef struct opa_error *wait_writer(void *context, const struct wait *wait,
				      enum thread_state state, uint64_t weight);

/** Writes all the time, and leaves the pool empty. */
struct opa_error *wait_pool_drain(struct wait_pool *pool, wait_writer *write, void *context);

#endif
