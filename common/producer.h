/* Making items on a second thread, several ahead of the one that uses them. */
#ifndef COMMON_PRODUCER_H
#define COMMON_PRODUCER_H

#include "common/task.h"

/** The items take turns in so many places, which the caller provides. */
#define PRODUCER_PLACES 8U

/** Makes the next item in @p place, and says whether there was one. */
typedef struct opa_error *produce_function(void *context, unsigned place, bool *ret);

struct producer {
	produce_function *produce;
	void *context;
	struct task task;
	pthread_mutex_t lock;
	pthread_cond_t changed;
	uint64_t made, taken;
	bool is_running; ///< The thread has not run out of items, failed, or been told to stop.
	bool has_thread;
};

/** @p producer must not move afterwards. If no thread can be had, items are made when taken. */
void producer_start(struct producer *producer, produce_function *produce, void *context);

/** Waits for the item that is being made, and drops any error. */
void producer_deinit(struct producer *producer);

/**
 * Gives the place of the next item, which is the caller's until it takes another; or
 * PRODUCER_PLACES after the last. An error comes after the items that were made before it.
 */
struct opa_error *producer_take(struct producer *producer, unsigned *ret);

#endif
