/* Sampling with perf events: a stream of decoded records, in order of time. */
#ifndef COLLECT_SOURCE_PERF_SOURCE_H
#define COLLECT_SOURCE_PERF_SOURCE_H

#include "collect/source/events.h"
#include "collect/track/record.h"
#include "common/notices.h"

#include <sys/types.h>

struct record_sink {
	/** @p event is the place of the record's event in the list that was opened. */
	struct opa_error *(*take)(void *context, const struct record *record, size_t event);
	void *context;
};

struct perf_source;

/**
 * Prepares to sample @p pid from its next exec, with all its threads and children.
 * @p events are changed to what the kernel accepted. Times are on CLOCK_MONOTONIC.
 */
struct opa_error *perf_source_create(pid_t pid, event_vector *events, bool stacks,
				     struct record_sink sink, struct notices *notices,
				     struct perf_source **ret);
void perf_source_destroy(struct perf_source *source);
DEFINE_GUARD(perf_source)

/** Where the kernel stops following callers. */
uint32_t perf_source_max_depth(void);

/** Readable when perf_source_deliver() has work to do. */
int perf_source_ready_fd(const struct perf_source *source);

struct opa_error *perf_source_deliver(struct perf_source *source);

/** Stops sampling, and delivers all that is left. */
struct opa_error *perf_source_finish(struct perf_source *source);

#endif
