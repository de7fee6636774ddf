/* The threads that a target has at one moment. One that never wakes is in no record. */
#ifndef COLLECT_WAITS_THREAD_LIST_H
#define COLLECT_WAITS_THREAD_LIST_H

#include "collect/source/sampler.h"
#include "common/intern.h"

/** Adds the ids of the target's threads to @p tids, a set of numbers. */
struct opa_error *thread_list_read(const struct sampling *sampling, struct intern *tids);

struct listed_thread {
	uint32_t pid; ///< 0 if the thread has ended.
	bool is_runnable;
};

struct opa_error *thread_list_describe(uint32_t tid, struct listed_thread *ret);

#endif
