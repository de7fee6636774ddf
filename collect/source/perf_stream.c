#include "collect/source/perf_stream.h"

#include "collect/source/perf_features.h"
#include "common/input.h"
#include "track/clock.h"

/** Gives NULL for the last words of an event that has been closed and forgotten. */
static const struct open_event *event_of(const struct perf_stream *stream, struct opa_bytes bytes)
{
	const struct open_event *any = intern_row(&stream->events->open, 1);
	return stream->events->open.count
		       ? perf_events_find(stream->events,
					  record_event_id(&any->event.layout, bytes))
		       : NULL;
}

static struct opa_error *release_record(void *context, struct opa_bytes bytes, uint32_t tag)
{
	struct perf_stream *stream = context;
	const struct open_event *event = event_of(stream, bytes);
	if (!event)
		return NULL;
	struct record record;
	TRY(record_decode(&event->event.layout, bytes, &record));
	record.time += (uint64_t)stream->events->clock_offset;
	if (record.kind == RECORD_NAME)
		record.name.maybe_exec = stream->events->opening.missing & PERF_FEATURE_EXEC_MARKS;
	return stream->take(stream->context, event, &record);
}

void perf_stream_init(struct perf_stream *stream, struct perf_events *events,
		      perf_record_taker *take, void *context)
{
	*stream = (struct perf_stream){
		.events = events,
		.take = take,
		.context = context,
		.order = { .release = release_record, .context = stream },
	};
}

void perf_stream_deinit(struct perf_stream *stream)
{
	record_order_deinit(&stream->order);
	free(stream->records.items);
}

static struct opa_error *queue_record(struct perf_stream *stream, struct opa_bytes bytes)
{
	const struct open_event *event = event_of(stream, bytes);
	if (!event)
		return NULL;
	struct record record;
	TRY(record_decode(&event->event.layout, bytes, &record));
	return record_order_push(&stream->order, record.time, bytes, 0);
}

struct opa_error *perf_stream_read(struct perf_stream *stream)
{
	// The rings may have taken all lockable memory since, and then the last offset must serve.
	opa_error_destroy(perf_events_check_clock(stream->events));
	TRY(rings_take(stream->events->rings, &stream->records));
	struct cursor records = cursor_over(bytes_in(&stream->records), HOST_IS_BIG_ENDIAN);
	while (records.left) {
		struct cursor ahead = records;
		struct record_header header = record_read_header(&ahead);
		struct opa_bytes bytes = cursor_bytes(&records, header.size);
		if (bytes.size < RECORD_HEADER_SIZE)
			return error_new(OPA_ERROR_CORRUPT, "the kernel sent a malformed record");
		TRY(header.type == RECORD_TYPE_FINISHED_ROUND
			    ? record_order_end_round(&stream->order)
			    : queue_record(stream, bytes));
	}
	return NULL;
}

struct opa_error *perf_stream_catch_up(struct perf_stream *stream)
{
	int64_t before = clock_now(CLOCK_THREAD_CPUTIME_ID);
	rings_collect(stream->events->rings);
	TRY(perf_stream_read(stream));
	perf_events_sweep(stream->events);
	stream->time_in_sink += clock_now(CLOCK_THREAD_CPUTIME_ID) - before;
	return NULL;
}

struct opa_error *perf_stream_finish(struct perf_stream *stream)
{
	rings_stop(stream->events->rings);
	TRY(perf_stream_read(stream));
	return record_order_finish(&stream->order);
}
