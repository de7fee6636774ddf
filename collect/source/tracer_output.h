/* The records that the tracer makes of its threads, from /proc and their registers. */
#ifndef COLLECT_SOURCE_TRACER_OUTPUT_H
#define COLLECT_SOURCE_TRACER_OUTPUT_H

#include "collect/source/sampler.h"
#include "collect/source/tracee.h"

/** What has been said of a thread. Zeroed but for the ids means nothing. */
struct reported_thread {
	uint32_t tid;
	uint32_t pid;
	int64_t accounted; ///< Its time that has been sent, in samples or as unsampled.
	uint32_t name_checksum;
	uint32_t maps_checksum; ///< Of the process, in its main thread.
};

struct tracer_output {
	const struct sampling *sampling;
	int64_t period;
	int socket;
	char_vector backlog;
	char_vector text;
	char_vector stack;
	uint64_t lost;
	int64_t charged;   ///< To the threads with timers that have been closed.
	int64_t shortfall; ///< What their samples lack of that; chance may make it negative.
	int64_t unsampled; ///< Known to have no samples, and not yet sent.
};

/** In nanoseconds, over a thread's life. Both are 0 if the kernel does not say. */
struct scheduled_time {
	int64_t running;
	int64_t waiting; ///< For a CPU.
};

struct opa_error *tracer_read_time(struct tracer_output *output, uint32_t tid,
				   struct scheduled_time *ret);

/** The CPU that a thread was last on, plus 1, or 0; and its name, until the next call. */
struct opa_error *tracer_read_place(struct tracer_output *output, uint32_t tid,
				    uint32_t *cpu_plus_1, struct opa_bytes *name);

void tracer_output_deinit(struct tracer_output *output);

/** For a new process, and after an exec. */
struct opa_error *tracer_output_program(struct tracer_output *output, struct reported_thread *main);

/** @p main is the thread's main thread if that is still known, and otherwise the thread itself. */
struct opa_error *tracer_output_sample(struct tracer_output *output, struct reported_thread *thread,
				       struct reported_thread *main,
				       const struct tracee_state *state, uint64_t periods);

/** Once for each thread, while it is still in /proc: sends the CPU time that its samples lack. */
struct opa_error *tracer_output_close(struct tracer_output *output,
				      const struct reported_thread *thread, bool had_timer);

/** Sends what the socket takes. Never waits, since stopped threads would wait too. */
void tracer_output_send(struct tracer_output *output);

/** Sends all the rest. */
struct opa_error *tracer_output_finish(struct tracer_output *output);

#endif
