/*
 * The sampler's part of wall-clock. It stands between the sampler and its sink, and puts what the
 * prober and the listing of threads find among the kernel's records, in order of time.
 */
#ifndef COLLECT_WAITS_WATCH_H
#define COLLECT_WAITS_WATCH_H

#include "collect/source/perf_stream.h"

struct wait_watch;

/**
 * Gives NULL unless wall-clock is among the events, which must be open. Otherwise replaces @p sink
 * by one that leads to it.
 */
struct opa_error *wait_watch_create(struct perf_stream *stream, struct record_sink *sink,
				    struct wait_watch **ret);
void wait_watch_destroy(struct wait_watch *watch);

// The rest accept NULL too.

/** Call once the target's processes have been announced. Switches count from @p time on. */
struct opa_error *wait_watch_start(struct wait_watch *watch, int64_t time);

/** Sends on everything that has happened until now. */
struct opa_error *wait_watch_deliver(struct wait_watch *watch);

/** Call just before the events are disabled. */
struct opa_error *wait_watch_stop(struct wait_watch *watch);

#endif
