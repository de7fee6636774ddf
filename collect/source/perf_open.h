/* Opening perf events, and settling for what the kernel and each CPU allow. */
#ifndef COLLECT_SOURCE_PERF_OPEN_H
#define COLLECT_SOURCE_PERF_OPEN_H

#include "collect/source/sampler.h"

/** What all the events of a recording share. */
struct perf_opening {
	struct sampling *sampling;
	struct notices *notices;
	uint64_t register_mask; ///< For unwinding.
	unsigned missing;	///< The perf features that this kernel was found to lack.
	bool is_settled;	///< It has been asked which, or has accepted them all.
	/**
	 * A counter may be shared, or exist on only some CPUs. So a software event must go with it,
	 * to report tasks and to measure their whole time.
	 */
	bool uses_counters;
};

enum perf_start {
	PERF_START_LATER, ///< When it is enabled. A thread may inherit it too soon to be told.
	PERF_START_NOW,
	PERF_START_AT_EXEC,
};

struct perf_place {
	int cpu;
	int task; ///< A thread's id, a cgroup's descriptor, -1 for all, or 0 for the caller alone.
	bool is_cgroup;
	bool reports_tasks; ///< The event also reports mappings, names, forks and exits.
	enum perf_start start;
};

struct perf_event {
	int fd; ///< -1 if the CPU is offline or lacks the event, or the thread has ended.
	uint64_t id;
	struct record_layout layout;
};

/**
 * Changes the events, and the stack method, to what the kernel accepts for this thread or cgroup on
 * the target's CPUs. Call it before the first event is opened; later calls do nothing.
 */
struct opa_error *perf_events_settle(struct perf_opening *opening, int task, bool is_cgroup);

/** Opens an event, with the best precision that the CPU has. */
struct opa_error *perf_event_open_at(struct perf_opening *opening, struct event_request *request,
				     struct perf_place place, struct perf_event *ret);

/** As the kernel lays it out. */
struct perf_reading {
	uint64_t value;
	uint64_t time_enabled;
	uint64_t time_running; ///< On a counter.
	uint64_t id;
	uint64_t lost; ///< Dropped records, or 0 if the kernel does not count them.
};

/** All zeros if the event cannot be read. */
struct perf_reading perf_event_read(const struct perf_event *event);

#endif
