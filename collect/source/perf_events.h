/*
 * The perf events that a recording has open, and the rings that they write into.
 *
 * Events are opened in sets: one of each request on each CPU, for one thread or for the CPUs
 * themselves. Each CPU's ring belongs to an idle event of our own, so sets can come and go.
 */
#ifndef COLLECT_SOURCE_PERF_EVENTS_H
#define COLLECT_SOURCE_PERF_EVENTS_H

#include "collect/source/perf_open.h"
#include "collect/source/rings.h"
#include "collect/source/shortfall.h"
#include "common/intern.h"

/** The number of the set whose events belong to CPUs. Those of threads have higher numbers. */
#define CPU_SET_NUMBER 1

enum event_role {
	EVENT_SAMPLES,
	EVENT_SAMPLES_AND_REPORTS, ///< Reports are of mappings, names, forks and exits.
	EVENT_REPORTS,
	EVENT_WITNESSES, ///< Its reports only show which threads have inherited its set.
};

struct open_event {
	uint64_t id;
	uint32_t set;
	uint32_t place; ///< In the list of requests.
	int cpu;
	enum event_role role;
	struct perf_event event; ///< A closed one is kept until its last records have been read.
};

struct perf_events {
	struct perf_opening opening;
	struct event_request silent; ///< For events that take no samples.
	int cpu_count;
	struct intern open; ///< In the order of opening.
	uint32_t connected; ///< So many of those write into rings.
	uint32_t last_set;
	bool has_gaps; ///< An event could not be opened on some CPU.
	struct rings *rings;
	int *ring_owners;	     ///< By CPU; 0 if it has no ring.
	struct event_totals *closed; ///< For each request, what closed events had counted.
	double *closed_by_cpu;	     ///< The counts among that, for each request and then each CPU.
	uint64_t closed_losses;
	bool has_closed;
	int64_t clock_offset; ///< What to add to a record's time for CLOCK_MONOTONIC.
	int64_t next_clock_check;
};

/** @p events must be zeroed, and needs deinit even after a failure. */
struct opa_error *perf_events_init(struct perf_events *events, struct sampling *sampling,
				   struct notices *notices);
void perf_events_deinit(struct perf_events *events);

/** Opens the part of a set that is on the CPU of @p place, unless that is offline. */
struct opa_error *perf_events_open_on_cpu(struct perf_events *events, uint32_t set,
					  struct perf_place place);

/** Opens a set for a thread and its future offspring. Gives 0 if the thread has ended. */
struct opa_error *perf_events_open_on_thread(struct perf_events *events, uint32_t tid,
					     enum perf_start start, uint32_t *ret);

/** Adds witnesses to a thread's set. Whoever inherits one of them has all that came before. */
struct opa_error *perf_events_add_witnesses(struct perf_events *events, uint32_t tid, uint32_t set);

/** Leads the events that were opened since the last call into the rings. */
struct opa_error *perf_events_connect(struct perf_events *events);

/** Measures the clock's offset if the kernel needs one, and that is due. */
struct opa_error *perf_events_check_clock(struct perf_events *events);

/** Closes the events that @p chosen picks. */
void perf_events_close(struct perf_events *events,
		       bool (*chosen)(const struct open_event *event, const void *context),
		       const void *context);

/** Forgets the closed events. Call it when all of their records have been decoded. */
void perf_events_sweep(struct perf_events *events);

/** Gives NULL if there is none. */
const struct open_event *perf_events_find(const struct perf_events *events, uint64_t id);

/** Applies an ioctl, such as PERF_EVENT_IOC_ENABLE, to every event. */
void perf_events_control(const struct perf_events *events, unsigned long request);

/** What all the events of one request have counted so far, and if @p by_cpu is given, where. */
struct event_totals perf_events_totals(const struct perf_events *events, uint32_t place,
				       double *by_cpu);

/** How many records the kernel says that it has dropped. */
uint64_t perf_events_losses(const struct perf_events *events);

#endif
