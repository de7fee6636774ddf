#include "collect/source/perf_source.h"

#include "collect/source/perf_open.h"
#include "collect/source/rings.h"
#include "collect/track/order.h"
#include "common/input.h"
#include "common/intern.h"

#include <linux/perf_event.h>
#include <sys/ioctl.h>

struct open_event {
	uint64_t id;
	uint32_t place; ///< In the list of requests.
	int ring_fd;	///< The event on this CPU whose ring it shares.
	struct perf_event event;
};

struct perf_source {
	struct record_sink sink;
	struct intern events; ///< Of struct open_event: each request on each CPU.
	struct rings *rings;
	char_vector records;
	struct record_order order;
	uint64_t reported_losses;
};

static struct open_event *event_at(const struct perf_source *source, uint32_t index)
{
	return intern_row(&source->events, index);
}

static struct opa_error *release_record(void *context, struct opa_bytes bytes, uint32_t index)
{
	struct perf_source *source = context;
	const struct open_event *opened = event_at(source, index);
	struct record record;
	TRY(record_decode(&opened->event.layout, bytes, &record));
	if (record.kind == RECORD_LOSS && record.loss.kind == OPA_LOSS_RECORDS)
		source->reported_losses += record.loss.count;
	return source->sink.take(source->sink.context, &record, opened->place);
}

/** Gives the descriptor that owns the CPU's ring, or -1 if the CPU is offline. */
static struct opa_error *open_on_cpu(struct perf_source *source, struct perf_target *target,
				     event_vector *events, int cpu, struct notices *notices,
				     int *ret)
{
	*ret = -1;
	TRY(intern_reserve(&source->events, source->events.count + events->count + 1));
	for (uint32_t place = 0; place < events->count; place++) {
		struct open_event opened = { .place = place };
		TRY(perf_event_open_on(target, &events->items[place], cpu, place == 0, notices,
				       &opened.event));
		if (opened.event.fd < 0)
			break;
		if (place == 0)
			*ret = opened.event.fd;
		opened.id = opened.event.id;
		opened.ring_fd = *ret;
		uint32_t index;
		TRY(intern_add(&source->events, &opened, &index));
	}
	return NULL;
}

struct opa_error *perf_source_create(pid_t pid, event_vector *events, bool stacks,
				     struct record_sink sink, struct notices *notices,
				     struct perf_source **ret)
{
	AUTO(perf_source_guard) struct perf_source *source = NULL;
	TRY(ALLOCATE(source, 1));
	source->sink = sink;
	source->events = INTERN_OF(struct open_event, id);
	source->order = (struct record_order){ .release = release_record, .context = source };

	struct perf_target target = {
		.pid = pid,
		.stacks = stacks,
		.identify_events = events->count > 1,
		.wakeup_bytes = RING_SIZE / 4,
	};
	AUTO_FREE VECTOR(int) ring_fds = { 0 };
	for (int cpu = 0, cpus = (int)sysconf(_SC_NPROCESSORS_CONF); cpu < cpus; cpu++) {
		int fd;
		TRY(open_on_cpu(source, &target, events, cpu, notices, &fd));
		if (fd >= 0)
			TRY(vector_push(&ring_fds, fd));
	}
	TRY(rings_create(ring_fds.items, ring_fds.count, &source->rings));
	for (uint32_t i = 1; i <= source->events.count; i++) {
		const struct open_event *opened = event_at(source, i);
		if (opened->place &&
		    ioctl(opened->event.fd, PERF_EVENT_IOC_SET_OUTPUT, opened->ring_fd) != 0)
			return error_system("cannot share a sample buffer between events");
	}
	TRY(rings_start(source->rings));
	*ret = TAKE(source);
	return NULL;
}

void perf_source_destroy(struct perf_source *source)
{
	if (!source)
		return;
	rings_destroy(source->rings);
	for (uint32_t i = 1; i <= source->events.count; i++)
		close(event_at(source, i)->event.fd);
	intern_deinit(&source->events);
	record_order_deinit(&source->order);
	free(source->records.items);
	free(source);
}

uint32_t perf_source_max_depth(void)
{
	return (uint32_t)kernel_setting("perf_event_max_stack", PERF_MAX_STACK_DEPTH);
}

int perf_source_ready_fd(const struct perf_source *source)
{
	return rings_ready_fd(source->rings);
}

static struct opa_error *queue_record(struct perf_source *source, struct opa_bytes bytes)
{
	uint64_t id = record_event_id(&event_at(source, 1)->event.layout, bytes);
	uint32_t index = id ? intern_find(&source->events, &id) : 1;
	struct record record;
	TRY(record_decode(&event_at(source, index ?: 1)->event.layout, bytes, &record));
	if (!index && record.kind == RECORD_SAMPLE)
		return error_new(OPA_ERROR_CORRUPT, "the kernel sent a sample of an unknown event");
	return record_order_push(&source->order, record.time, bytes, index ?: 1);
}

struct opa_error *perf_source_deliver(struct perf_source *source)
{
	TRY(rings_take(source->rings, &source->records));
	struct cursor records = cursor_over(bytes_in(&source->records), HOST_IS_BIG_ENDIAN);
	while (records.left) {
		struct cursor ahead = records;
		struct record_header header = record_read_header(&ahead);
		struct opa_bytes bytes = cursor_bytes(&records, header.size);
		if (bytes.size < RECORD_HEADER_SIZE)
			return error_new(OPA_ERROR_CORRUPT, "the kernel sent a malformed record");
		TRY(header.type == RECORD_TYPE_FINISHED_ROUND
			    ? record_order_end_round(&source->order)
			    : queue_record(source, bytes));
	}
	return NULL;
}

struct opa_error *perf_source_finish(struct perf_source *source)
{
	for (uint32_t i = 1; i <= source->events.count; i++)
		ioctl(event_at(source, i)->event.fd, PERF_EVENT_IOC_DISABLE, 0);
	rings_stop(source->rings);
	TRY(perf_source_deliver(source));
	TRY(record_order_finish(&source->order));

	// A loss is reported with the next record that fits, so the last one may never have been.
	uint64_t lost = 0;
	for (uint32_t i = 1; i <= source->events.count; i++)
		lost += perf_event_lost(&event_at(source, i)->event);
	if (lost <= source->reported_losses)
		return NULL;
	struct record record = {
		.kind = RECORD_LOSS,
		.loss = { OPA_LOSS_RECORDS, lost - source->reported_losses },
	};
	return source->sink.take(source->sink.context, &record, 0);
}
