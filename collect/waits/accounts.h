/*
 * The recorder's part of wall-clock: it accounts for all of each thread's time.
 *
 * Switch records divide a thread's life into running, blocked and preempted. Running time goes to
 * the clock's samples. A thread is preempted somewhere in the code that a sample stands for, so
 * that time has the sample's stack too. Blocked time goes to probes, as wait_pool.h says. Whatever
 * is left goes to a placeholder, so that a thread's samples add up to its life.
 */
#ifndef COLLECT_WAITS_ACCOUNTS_H
#define COLLECT_WAITS_ACCOUNTS_H

#include "collect/live_kernel.h"
#include "collect/source/sampler.h"

struct time_accounts;

/** Gives NULL unless wall-clock is among the events. The rest then do nothing. */
struct opa_error *time_accounts_create(const struct sampling *sampling, struct tracker *tracker,
				       struct live_kernel *kernel, struct time_accounts **ret);
void time_accounts_destroy(struct time_accounts *accounts);

/** Adds the event to each segment's @p profile. The last one's must still exist. */
struct opa_error *time_accounts_move(struct time_accounts *accounts, struct opa_profile *profile,
				     opa_index run);

/** Call with each record. Sets @p is_taken if the tracker must not get it as well. */
struct opa_error *time_accounts_take(struct time_accounts *accounts, const struct record *record,
				     size_t event, bool *is_taken);

/** Writes the time so far, with that of the waits that go on. Call before each flush. */
struct opa_error *time_accounts_write(struct time_accounts *accounts);

/** Writes all that is left, and warns if much of the time has no stack. */
struct opa_error *time_accounts_finish(struct time_accounts *accounts, struct notices *notices);

#endif
