/* Sampling with perf events: which to open where, and turning their rings into one stream. */
#include "collect/source/cpus.h"
#include "collect/source/perf_features.h"
#include "collect/source/perf_open.h"
#include "collect/source/rings.h"
#include "collect/source/running.h"
#include "collect/source/shortfall.h"
#include "common/input.h"
#include "common/intern.h"
#include "track/architecture.h"
#include "track/clock.h"
#include "track/order.h"

#include <fcntl.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/param.h>
#include <sys/utsname.h>

/** An old kernel's clock for records drifts from ours by at most 5 ms in this time. */
#define CLOCK_CHECK_INTERVAL (10 * NANOSECONDS_PER_SECOND)

enum {
	/** With its control page, this is what any user may lock for each CPU. */
	RING_SIZE = 512 << 10,
	/** Copies of stacks need more, as far as this much for all CPUs allows. */
	LARGEST_RING_SIZE = 4 << 20,
	ALL_RINGS_SIZE = 32 << 20,
};

struct open_event {
	uint64_t id;
	uint32_t place; ///< In the list of requests.
	int cpu;
	bool is_silent; ///< It only reports tasks.
	struct perf_event event;
};

/** The event whose samples count for a thread that may have inherited it as well. */
struct chosen_event {
	uint32_t tid;
	uint32_t cpu;
	uint32_t place;
	uint32_t event;
};

struct perf_source {
	struct sampling *sampling;
	struct record_sink sink;
	struct perf_opening opening;
	struct event_request task_reports; ///< For when no sampling event sees every task.
	int cpu_count;
	struct intern events;
	struct rings *rings;
	char_vector records;
	struct record_order order;
	uint64_t reported_losses;
	uint64_t ended_threads;
	struct event_tally *tallies; ///< For each request.
	int64_t clock_offset;
	int64_t next_clock_check;

	bool may_sample_twice;
	struct intern chosen;
};

static struct open_event *event_at(const struct perf_source *source, uint32_t index)
{
	return intern_row(&source->events, index);
}

static void destroy(void *self)
{
	struct perf_source *source = self;
	if (!source)
		return;
	rings_destroy(source->rings);
	for (uint32_t i = 1; i <= source->events.count; i++)
		close(event_at(source, i)->event.fd);
	intern_deinit(&source->events);
	intern_deinit(&source->chosen);
	record_order_deinit(&source->order);
	free(source->records.items);
	free(source->tallies);
	free(source);
}

/** A new thread may have the id of an old one, and not its events. */
static void forget_choices(struct perf_source *source, uint32_t tid)
{
	for (uint32_t cpu = 0; cpu < (uint32_t)source->cpu_count; cpu++) {
		for (uint32_t place = 0; place < source->sampling->events.requests.count; place++) {
			uint32_t index = intern_find(&source->chosen,
						     &(struct chosen_event){ tid, cpu, place, 0 });
			if (index)
				((struct chosen_event *)intern_row(&source->chosen, index))->event =
					0;
		}
	}
}

static struct opa_error *release_record(void *context, struct opa_bytes bytes, uint32_t index)
{
	struct perf_source *source = context;
	const struct open_event *opened = event_at(source, index);
	struct record record;
	TRY(record_decode(&opened->event.layout, bytes, &record));
	record.time += (uint64_t)source->clock_offset;
	if (record.kind == RECORD_NAME)
		record.name.maybe_exec = source->opening.missing & PERF_FEATURE_EXEC_MARKS;
	if (record.kind == RECORD_LOSS && record.loss.kind == OPA_LOSS_RECORDS)
		source->reported_losses += record.loss.count;
	if (source->may_sample_twice && record.kind == RECORD_FORK)
		forget_choices(source, record.tid);
	if (source->may_sample_twice && record.kind == RECORD_SAMPLE) {
		struct chosen_event key = { record.tid, (uint32_t)opened->cpu, opened->place, 0 },
				    *chosen;
		TRY(intern_get(&source->chosen, &key, &chosen));
		chosen->event = chosen->event ?: index;
		if (chosen->event != index)
			return NULL;
	}
	source->ended_threads += record.kind == RECORD_EXIT;
	if (record.kind == RECORD_SAMPLE) {
		source->tallies[opened->place].samples++;
		source->tallies[opened->place].sampled += (double)record.sample.period;
	}
	return source->sink.take(source->sink.context, &record, opened->place);
}

static struct opa_error *open_event(struct perf_source *source, struct event_request *request,
				    uint32_t index, struct perf_place place)
{
	struct open_event opened = { .place = index,
				     .cpu = place.cpu,
				     .is_silent = request == &source->task_reports };
	TRY(intern_reserve(&source->events, (size_t)source->events.count + 1));
	TRY(perf_event_open_at(&source->opening, request, place, &opened.event));
	opened.id = opened.event.id;
	return opened.event.fd < 0 ? NULL : intern_add(&source->events, &opened, &index);
}

static bool samples_cpu(const struct target *target, int cpu)
{
	return !target->cpus.count || cpus_include(&target->cpus, (uint32_t)cpu);
}

static struct opa_error *open_for_task(struct perf_source *source, int task)
{
	const struct target *target = &source->sampling->target;
	struct event_list *events = &source->sampling->events;
	TRY(perf_events_settle(&source->opening, task, target->cgroup));
	// A task maps its files on any CPU, and before it joins a cgroup.
	bool is_partial = target->cpus.count || target->cgroup || source->opening.uses_counters;
	// An offline CPU looks like a missing feature until the event has opened on another.
	int online = MAX(sched_getcpu(), 0);
	for (int turn = 0; turn < source->cpu_count; turn++) {
		int cpu = (online + turn) % source->cpu_count;
		if (is_partial)
			TRY(open_event(source, &source->task_reports, 0,
				       (struct perf_place){ cpu, target->cgroup ? -1 : task, false,
							    true }));
		if (!samples_cpu(target, cpu))
			continue;
		for (uint32_t i = 0; i < events->requests.count; i++)
			TRY(open_event(source, &events->requests.items[i], i,
				       (struct perf_place){ cpu, task, target->cgroup,
							    !is_partial && !i }));
	}
	return NULL;
}

/** Goes on until a listing shows no new thread. Those that start later inherit their events. */
static struct opa_error *open_for_threads(struct perf_source *source, uint32_t pid)
{
	enum {
		MAX_LISTINGS = 10
	};
	AUTO(intern_deinit)
	struct intern seen = { .row_size = sizeof(pid), .key_size = sizeof(pid) };
	AUTO_FREE u32_vector threads = { 0 };
	for (int listing = 0; listing < MAX_LISTINGS; listing++) {
		uint32_t before = seen.count, index;
		TRY(running_list(pid, &threads));
		for (size_t i = 0; i < threads.count; i++) {
			if (intern_find(&seen, &threads.items[i]))
				continue;
			TRY(intern_add(&seen, &threads.items[i], &index));
			TRY(open_for_task(source, (int)threads.items[i]));
		}
		if (seen.count == before)
			break;
		source->may_sample_twice = listing > 0;
	}
	return source->events.count ? NULL
				    : error_new(OPA_ERROR_USAGE, "there is no process %u", pid);
}

static struct opa_error *open_all(struct perf_source *source)
{
	const struct target *target = &source->sampling->target;
	TRY(target_check_cpus(target, (uint32_t)source->cpu_count));
	if (target->kind == TARGET_PROCESS)
		return open_for_threads(source, (uint32_t)target->pid);
	if (!target->cgroup)
		return open_for_task(source, target->kind == TARGET_SYSTEM ? -1 : target->pid);
	AUTO_CLOSE int cgroup = open(target->cgroup, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (cgroup < 0)
		return error_system("cannot open the cgroup %s", target->cgroup);
	struct opa_error *error = open_for_task(source, cgroup);
	return error ? error_prefix(error, "cgroup %s", target->cgroup) : NULL;
}

/** The first event on each CPU gets a ring, and the rest write into that. */
static struct opa_error *share_rings(struct perf_source *source, size_t size)
{
	AUTO_FREE uint32_t *first_on_cpu = NULL;
	AUTO_FREE VECTOR(int) owners = { 0 };
	TRY(ALLOCATE(first_on_cpu, (size_t)source->cpu_count));
	for (uint32_t i = 1; i <= source->events.count; i++) {
		uint32_t *first = &first_on_cpu[event_at(source, i)->cpu];
		if (!*first)
			TRY(vector_push(&owners, event_at(source, i)->event.fd));
		*first = *first ?: i;
	}
	TRY(rings_create(owners.items, owners.count, size, &source->rings));
	for (uint32_t i = 1; i <= source->events.count; i++) {
		uint32_t first = first_on_cpu[event_at(source, i)->cpu];
		if (first != i && ioctl(event_at(source, i)->event.fd, PERF_EVENT_IOC_SET_OUTPUT,
					event_at(source, first)->event.fd) != 0)
			return error_system("cannot share a sample buffer between events");
	}
	return NULL;
}

static struct opa_error *check_clock(struct perf_source *source)
{
	int64_t now = clock_now(CLOCK_MONOTONIC);
	if (!(source->opening.missing & PERF_FEATURE_CLOCK) || now < source->next_clock_check)
		return NULL;
	source->next_clock_check = now + CLOCK_CHECK_INTERVAL;
	return perf_clock_offset(source->opening.missing, &source->clock_offset);
}

static struct opa_error *prepare(struct perf_source *source, struct notices *notices)
{
	struct sampling *sampling = source->sampling;
	struct utsname system = { 0 };
	uname(&system);
	source->opening = (struct perf_opening){
		.sampling = sampling,
		.notices = notices,
		.identify_events = sampling->events.requests.count > 1 ||
				   sampling->target.cpus.count || sampling->target.cgroup ||
				   sampling->target.kind == TARGET_PROCESS,
		.register_mask = architecture_perf_mask(bytes_of(system.machine)),
	};
	sampling->max_depth =
		(uint32_t)kernel_setting("perf_event_max_stack", PERF_MAX_STACK_DEPTH);

	TRY(ALLOCATE(source->tallies, sampling->events.requests.count));
	TRY(open_all(source));
	TRY(check_clock(source));

	size_t size = sampling->stack_method == OPA_STACKS_UNWOUND ? LARGEST_RING_SIZE : RING_SIZE;
	while (size > RING_SIZE && size * (size_t)source->cpu_count > ALL_RINGS_SIZE)
		size /= 2;
	TRY(share_rings(source, size));
	return rings_start(source->rings);
}

static struct opa_error *create(struct sampling *sampling, struct record_sink sink,
				struct notices *notices, void **ret)
{
	struct perf_source *source;
	TRY(ALLOCATE(source, 1));
	*source = (struct perf_source){
		.sampling = sampling,
		.sink = sink,
		.task_reports = { .type = { "dummy", "", PERF_TYPE_SOFTWARE, PERF_SILENT_EVENT },
				  .period = PERF_SILENT_PERIOD,
				  .excluded = OPA_MODE_KERNEL },
		.cpu_count = (int)cpus_possible(),
		.events = INTERN_OF(struct open_event, id),
		.order = { .release = release_record, .context = source },
		.chosen = INTERN_OF(struct chosen_event, place),
	};
	struct opa_error *error = prepare(source, notices);
	if (error)
		destroy(source);
	else
		*ret = source;
	return error;
}

static void control_all(const struct perf_source *source, unsigned long request)
{
	for (uint32_t i = 1; i <= source->events.count; i++)
		ioctl(event_at(source, i)->event.fd, request, 0);
}

static struct opa_error *start(void *self)
{
	struct perf_source *source = self;
	const struct target *target = &source->sampling->target;
	if (target->kind == TARGET_COMMAND)
		return NULL;
	// In this order, whatever /proc does not show yet will come as a record.
	control_all(source, PERF_EVENT_IOC_ENABLE);
	TRY(running_announce(target->kind == TARGET_PROCESS ? (uint32_t)target->pid : 0,
			     source->sink));
	// A thread that started during the first call may have inherited an event still disabled.
	control_all(source, PERF_EVENT_IOC_ENABLE);
	return NULL;
}

static int ready_fd(const void *self)
{
	return rings_ready_fd(((const struct perf_source *)self)->rings);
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

static struct opa_error *deliver(void *self)
{
	struct perf_source *source = self;
	// The rings may have taken all lockable memory since, and then the last offset must serve.
	opa_error_destroy(check_clock(source));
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

static struct opa_error *report_shortfall(const struct perf_source *source, uint32_t place)
{
	const struct target *target = &source->sampling->target;
	struct event_tally tally = source->tallies[place];
	for (uint32_t i = 1; i <= source->events.count; i++) {
		const struct open_event *opened = event_at(source, i);
		struct perf_reading reading = perf_event_read(&opened->event);
		if (opened->place == place && !opened->is_silent) {
			tally.counted += (double)reading.value;
			tally.time_running += (double)reading.time_running;
			if (target->kind == TARGET_SYSTEM)
				tally.time_wanted += (double)reading.time_enabled;
		}
		// A task's time_enabled takes in some of its time on other CPUs.
		if (target->kind != TARGET_SYSTEM && opened->is_silent &&
		    samples_cpu(target, opened->cpu))
			tally.time_wanted += (double)reading.time_running;
	}
	tally.ended_threads = target->kind == TARGET_SYSTEM ? 0 : source->ended_threads;
	return shortfall_warn(&source->sampling->events.requests.items[place].type, &tally,
			      source->opening.notices);
}

static struct opa_error *finish(void *self)
{
	struct perf_source *source = self;
	control_all(source, PERF_EVENT_IOC_DISABLE);
	rings_stop(source->rings);
	TRY(deliver(source));
	TRY(record_order_finish(&source->order));
	for (uint32_t place = 0; place < source->sampling->events.requests.count; place++)
		TRY(report_shortfall(source, place));

	// A loss is reported with the next record that fits, so the last one may never have been.
	uint64_t lost = 0;
	for (uint32_t i = 1; i <= source->events.count; i++)
		lost += perf_event_read(&event_at(source, i)->event).lost;
	if (lost <= source->reported_losses)
		return NULL;
	// Some kernels also count samples here that they dropped with room to spare.
	struct record record = {
		.kind = RECORD_LOSS,
		.loss = { rings_have_filled(source->rings) ? OPA_LOSS_RECORDS : OPA_LOSS_SAMPLES,
			  lost - source->reported_losses },
	};
	return source->sink.take(source->sink.context, &record, 0);
}

const struct sampler perf_sampler = { "perf", create, destroy, start, ready_fd, deliver, finish };
