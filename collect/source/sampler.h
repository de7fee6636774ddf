/* The ways of taking samples. Each gives a stream of records in order of time. */
#ifndef COLLECT_SOURCE_SAMPLER_H
#define COLLECT_SOURCE_SAMPLER_H

#include "collect/source/events.h"
#include "common/notices.h"
#include "track/record.h"

#include <sys/types.h>

enum target_kind {
	TARGET_COMMAND, ///< A child that has yet to exec.
	TARGET_PROCESS, ///< Some that are running.
	TARGET_SYSTEM,
};

struct target {
	enum target_kind kind;
	pid_t pid;	       ///< The first of pids.
	u32_vector pids;       ///< The command, or the processes. No id is there twice.
	bool without_children; ///< Otherwise their descendants, present and future, are included.
	u32_vector cpus;       ///< If there are any, only these are sampled.
	const char *cgroup;    ///< A folder of the cgroup file system, for TARGET_SYSTEM; or NULL.
};

/** Does nothing if the target has it already. */
struct opa_error *target_add_process(struct target *target, pid_t pid);

struct opa_error *target_check_cpus(const struct target *target, uint32_t cpu_count);

struct record_sink {
	/** @p event is the place of the record's event in the request. */
	struct opa_error *(*take)(void *context, const struct record *record, size_t event);
	void *context;
};

/** A sampler changes the events and the stack method to what it can really do. */
struct sampling {
	struct target target;
	struct family *family; ///< Set by the recording, unless the target is the system.
	struct event_list events;
	enum opa_stack_method stack_method;
	uint32_t stack_size; ///< Bytes of stack to copy for unwinding.
	uint32_t max_depth;  ///< Set by the sampler: where it stops following callers, or 0.
};

/** Times are on CLOCK_MONOTONIC. The sink gets nothing before start(). */
struct sampler {
	const char *name;
	struct opa_error *(*create)(struct sampling *sampling, struct record_sink sink,
				    struct notices *notices, void **ret);
	/** Accepts NULL. Whatever was sampled runs on. */
	void (*destroy)(void *self);
	/** Sampling of a command begins when it execs; of anything else, now. */
	struct opa_error *(*start)(void *self);
	/** Readable when deliver() has work to do. */
	int (*ready_fd)(const void *self);
	struct opa_error *(*deliver)(void *self);
	/** Stops sampling, and delivers all that is left. */
	struct opa_error *(*finish)(void *self);
};

extern const struct sampler perf_sampler, kmod_sampler, ptrace_sampler;

/** For a sampler that was asked to unwind, and cannot. */
static inline struct caveat frame_pointers_caveat(void)
{
	return (struct caveat){ .kind = "frame-pointers",
				.cure = "build with -fno-omit-frame-pointer" };
}

/** Whether the kernel was built with perf events, whether or not this user may use them. */
bool kernel_has_perf_events(void);

/** The module if it is loaded and perf events are absent, and otherwise perf events. */
const struct sampler *sampler_auto(void);

/** @p name is auto, or that of a sampler. */
struct opa_error *sampler_named(const char *name, const struct sampler **ret);

/** For a sampler that has only a timer: fails unless the one event is a clock or the default. */
struct opa_error *sampling_check_timer(const struct sampling *sampling, const char *sampler);

#endif
