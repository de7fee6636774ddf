/* Doing some work for each of many items side by side, and then finishing them one by one in order.
 */
#ifndef INPUT_QUEUE_H
#define INPUT_QUEUE_H

#include "common/error.h"

/** A worker is a number below `threads`. Each has one item at a time. */
struct queue_work {
	size_t items;
	unsigned threads; ///< At least 1. The caller's own thread is worker 0.
	struct opa_error *(*prepare)(void *context, unsigned worker, size_t item);
	/** Is never called for two items at once. */
	struct opa_error *(*finish)(void *context, size_t item);
	void *context;
};

/** Stops at the first error. Items that were prepared may then stay unfinished. */
struct opa_error *queue_run(const struct queue_work *work);

#endif
