/* Opening perf events: settling for what the kernel allows, and explaining what it refuses. */
#ifndef COLLECT_SOURCE_PERF_OPEN_H
#define COLLECT_SOURCE_PERF_OPEN_H

#include "collect/source/events.h"
#include "collect/track/record.h"
#include "common/notices.h"

#include <sys/types.h>

/** What all the events of a recording share. */
struct perf_target {
	pid_t pid; ///< Sampling starts when it execs, and follows its threads and children.
	bool stacks;
	bool identify_events;	///< Records must say which event they belong to.
	uint32_t wakeup_bytes;	///< How full a ring gets before it wakes its reader.
	unsigned features_lost; ///< How many of the newest features this kernel has refused.
};

struct perf_event {
	int fd; ///< -1 if the CPU is offline.
	uint64_t id;
	struct record_layout layout;
};

/**
 * Opens an event on one CPU. The @p leader also reports mappings and tasks.
 * @p target and @p request are changed to what the kernel accepted.
 */
struct opa_error *perf_event_open_on(struct perf_target *target, struct event_request *request,
				     int cpu, bool leader, struct notices *notices,
				     struct perf_event *ret);

/** The kernel's own count of the event's dropped records, or 0 if it keeps none. */
uint64_t perf_event_lost(const struct perf_event *event);

/** The value of /proc/sys/kernel/NAME, or @p fallback. */
long kernel_setting(const char *name, long fallback);

#endif
