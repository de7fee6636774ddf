/* The records in the rings of some perf events, decoded and in order of time. */
#ifndef COLLECT_SOURCE_PERF_STREAM_H
#define COLLECT_SOURCE_PERF_STREAM_H

#include "collect/source/perf_events.h"
#include "track/order.h"

/** May not open or close events. Times are on CLOCK_MONOTONIC. */
typedef struct opa_error *perf_record_taker(void *context, const struct open_event *event,
					    const struct record *record);

struct perf_stream {
	struct perf_events *events;
	perf_record_taker *take;
	void *context;

	char_vector records;
	struct record_order order;
	int64_t time_in_sink; ///< The CPU time that catching up has taken.
};

void perf_stream_init(struct perf_stream *stream, struct perf_events *events,
		      perf_record_taker *take, void *context);
void perf_stream_deinit(struct perf_stream *stream);

/** Passes on the records that the rings' thread has collected. */
struct opa_error *perf_stream_read(struct perf_stream *stream);

/** Passes on every record that has been written until now. */
struct opa_error *perf_stream_catch_up(struct perf_stream *stream);

/** Passes on all that is left, once the events have been disabled. */
struct opa_error *perf_stream_finish(struct perf_stream *stream);

#endif
