/*
 * Events that belong to CPUs and see every task. The kernel switches them off for good when their
 * CPU goes offline, as all but one do in a suspend, so they are watched and opened again.
 */
#ifndef COLLECT_SOURCE_CPU_EVENTS_H
#define COLLECT_SOURCE_CPU_EVENTS_H

#include "collect/source/perf_events.h"

struct cpu_events {
	struct perf_events *events;
	int cgroup;		  ///< Its descriptor, or -1.
	struct cpu_state *states; ///< By CPU; NULL while the events are closed.
	int64_t next_check;
	bool has_warned;
};

static inline struct cpu_events cpu_events_of(struct perf_events *events)
{
	return (struct cpu_events){ .events = events, .cgroup = -1 };
}

/** Opens them on every CPU that is online, for the target's cgroup if it has one. */
struct opa_error *cpu_events_open(struct cpu_events *self, enum perf_start start);

/** Does nothing if they are not open. */
void cpu_events_close(struct cpu_events *self);

/**
 * Call this often, once they have started. Sets @p has_reopened if a CPU has come online, where
 * tasks have then run unseen.
 */
struct opa_error *cpu_events_check(struct cpu_events *self, bool *has_reopened);

/** Whether sampling every task would cost the rest of the machine next to nothing. */
struct opa_error *cpu_events_are_harmless(const struct sampling *sampling, bool *ret);

#endif
