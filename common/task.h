/* Running one function on a thread of its own. */
#ifndef COMMON_TASK_H
#define COMMON_TASK_H

#include "common/error.h"

#include <pthread.h>

/** A zeroed task has finished. One that has started must not move until it has. */
struct task {
	struct opa_error *(*work)(void *context);
	void *context;
	struct opa_error *error;
	pthread_t thread;
	bool has_thread;
};

/** If no thread can be had, the work is done before this returns. */
void task_start(struct task *task, struct opa_error *(*work)(void *context), void *context);

/** For work that waits for the caller. If no thread can be had, it is not done, and this says so.
 */
bool task_try(struct task *task, struct opa_error *(*work)(void *context), void *context);

/** Waits for the work, and gives its error once. */
struct opa_error *task_finish(struct task *task);

/** Waits for work whose result no longer matters. */
static inline void task_deinit(struct task *task)
{
	opa_error_destroy(task_finish(task));
}

#endif
