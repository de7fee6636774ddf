/* One thread's account: what it is doing, and the time that has not been written yet. */
#ifndef COLLECT_WAITS_THREAD_TIME_H
#define COLLECT_WAITS_THREAD_TIME_H

#include "collect/waits/time_samples.h"
#include "collect/waits/wait_pool.h"

enum thread_phase {
	PHASE_UNKNOWN, ///< Its next record will show what it has been doing.
	PHASE_ASSUMED, ///< The same, but if none comes, `state` holds.
	PHASE_KNOWN,
	PHASE_LOST, ///< Some of its records may be missing.
	PHASE_ENDED,
};

struct thread_time {
	uint32_t tid;

	uint32_t pid;
	uint32_t cpu_plus_1;
	enum thread_phase phase;
	enum thread_state state;
	uint64_t since; ///< Its time up to here has been counted.

	struct wait wait; ///< The current one, if it is blocked.
	struct wait_pool waits;
	bool is_refused; ///< Its last probe was.

	struct awake_time since_sample;
	struct awake_time unsampled;
	opa_index last_stack; ///< Of the last sample, while that is recent.

	struct awake_time sums;	     ///< The kernel's, as last read; each is 0 if it was not.
	struct awake_time explained; ///< How much of their growth the switch records show.
};

/** Counts the time up to @p time, when the thread is known to enter @p state. */
struct opa_error *thread_time_enter(struct thread_time *thread, struct time_samples *out,
				    uint64_t time, enum thread_state state);

/** Writes a sample of the clock. The thread's time must have been counted up to it. */
struct opa_error *thread_time_sample(struct thread_time *thread, struct time_samples *out,
				     opa_index stack, uint64_t period);

/** Takes the kernel's sums. That of running time is current only if the thread @p was_blocked. */
void thread_time_note_sums(struct thread_time *thread, struct awake_time sums, bool was_blocked);

/** Writes the time up to @p time, but for what the next sample or probe may yet explain. */
struct opa_error *thread_time_write(struct thread_time *thread, struct time_samples *out,
				    uint64_t time, uint64_t period);

/** Writes all the time up to @p time, and goes on in @p phase with an empty account. */
struct opa_error *thread_time_close(struct thread_time *thread, struct time_samples *out,
				    uint64_t time, enum thread_phase phase);

#endif
