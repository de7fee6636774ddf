/* Sampling with the timer of our own kernel module, for kernels without perf events. */
#include "collect/source/cpus.h"
#include "collect/source/kmod_device.h"
#include "collect/source/kmod_records.h"
#include "track/clock.h"
#include "track/order.h"

#include <inttypes.h>
#include <sys/ioctl.h>
#include <sys/param.h>
#include <sys/prctl.h>
#include <sys/wait.h>

enum {
	READ_SIZE = 256 << 10,
	/** Sampling may be quicker than reading, and signals must still be heard. */
	MAX_READS = 64,
	SMALLEST_BUFFER = 256 << 10,
	ALL_BUFFERS_SIZE = 32 << 20,
	/** Loading symbols on a slow board keeps us from reading for seconds. */
	BUFFERED_SECONDS = 4,
	USUAL_SAMPLE_SIZE = 256,
	USUAL_SAMPLE_SIZE_WITH_STACK = 512,
	/** The module holds a sample back for up to 10 ms, so another CPU's may overtake it. */
	SETTLING_TIME = 20000000,
};

struct kmod_source {
	const struct sampling *sampling;
	struct notices *notices;
	int fd;
	struct record_order order;
	struct kmod_records records;
	struct oparchive_status reported;
	char samples[READ_SIZE];
};

static void destroy(void *self)
{
	struct kmod_source *source = self;
	if (!source)
		return;
	if (source->sampling->target.kind == TARGET_COMMAND)
		prctl(PR_SET_CHILD_SUBREAPER, 0);
	close_guard(&source->fd);
	record_order_deinit(&source->order);
	kmod_records_deinit(&source->records);
	free(source);
}

static struct opa_error *limit_period(struct event_request *event, struct notices *notices)
{
	struct timespec resolution = { 0 };
	clock_getres(CLOCK_MONOTONIC, &resolution);
	uint64_t shortest = MAX((uint64_t)nanoseconds_in(resolution), OPARCHIVE_MIN_PERIOD);
	uint64_t period = event_fixed_period(event);
	if (period > OPARCHIVE_MAX_PERIOD)
		return error_new(OPA_ERROR_USAGE, "the module's period is an hour at most");
	// Without high-resolution timers, only whole ticks are kept to.
	uint64_t tick = MAX((uint64_t)nanoseconds_in(resolution), 1U);
	uint64_t possible = MAX(period, shortest) / tick * tick;
	if (possible == period)
		return NULL;
	event->period = possible;
	event->frequency = 0;
	return notices_warn(notices,
			    "sampling every %" PRIu64 " microseconds, the nearest that"
			    " the module and this kernel's timers allow",
			    possible / 1000);
}

static struct opa_error *adapt(struct sampling *sampling, struct notices *notices)
{
	struct event_request *event = sampling->events.requests.items;
	if (sampling->target.cgroup)
		return error_new(OPA_ERROR_USAGE,
				 "--sampler=kmod cannot select a cgroup; use -s or -p");
	if (sampling->target.pids.count > 1)
		return error_new(OPA_ERROR_USAGE,
				 "--sampler=kmod follows only one process with its descendants;"
				 " give a parent that they share, or use -s");
	TRY(sampling_check_timer(sampling, kmod_sampler.name));
	if (event->is_default)
		event->type = *event_type_named(bytes_of("cpu-clock"));
	TRY(limit_period(event, notices));
	if (sampling->stack_method != OPA_STACKS_UNWOUND)
		return NULL;
	sampling->stack_method = OPA_STACKS_FRAME_POINTERS;
	return notices_caveat(
		notices, frame_pointers_caveat(),
		"the module follows frame pointers, so it skips callers without them");
}

static uint32_t buffer_size(const struct sampling *sampling, uint64_t period, uint64_t cpu_count)
{
	uint64_t wanted =
		(uint64_t)BUFFERED_SECONDS * NANOSECONDS_PER_SECOND / period *
		(sampling->stack_method ? USUAL_SAMPLE_SIZE_WITH_STACK : USUAL_SAMPLE_SIZE);
	uint32_t size = SMALLEST_BUFFER;
	while (size < MIN(wanted, OPARCHIVE_MAX_BUFFER_SIZE / 4) &&
	       2 * size * cpu_count <= ALL_BUFFERS_SIZE)
		size *= 2;
	return size;
}

static struct opa_error *begin(struct kmod_source *source)
{
	const struct sampling *sampling = source->sampling;
	const struct target *target = &sampling->target;
	unsigned excluded = sampling->events.requests.items->excluded;
	uint32_t cpu_count = cpus_possible();
	struct oparchive_request request = {
		.version = OPARCHIVE_VERSION,
		.flags = (excluded & OPA_MODE_KERNEL ? 0 : OPARCHIVE_KERNEL_CODE) |
			 (excluded & OPA_MODE_USER ? 0 : OPARCHIVE_USER_CODE) |
			 (sampling->stack_method ? OPARCHIVE_STACKS : 0) |
			 (target->cpus.count ? OPARCHIVE_LISTED_CPUS : 0) |
			 (target->kind == TARGET_COMMAND ? OPARCHIVE_FROM_EXEC | OPARCHIVE_ADOPTED
							 : 0) |
			 (target->kind == TARGET_PROCESS && !target->without_children
				  ? OPARCHIVE_PRESENT_CHILDREN
				  : 0),
		.period = source->records.period,
		.pid = target->kind == TARGET_SYSTEM ? 0 : (uint32_t)target->pid,
		.buffer_size = buffer_size(sampling, source->records.period, cpu_count),
	};
	TRY(target_check_cpus(target, MIN(cpu_count, (uint32_t)OPARCHIVE_MAX_CPUS)));
	for (size_t i = 0; i < target->cpus.count; i++)
		request.cpus[target->cpus.items[i] / 8] |= 1U << target->cpus.items[i] % 8;
	if (ioctl(source->fd, OPARCHIVE_IOC_START, &request) == 0)
		return NULL;
	if (errno == EINVAL && request.flags & OPARCHIVE_PRESENT_CHILDREN)
		return error_new(OPA_ERROR_UNSUPPORTED,
				 "the loaded module is too old to follow a process's children;"
				 " load the one of this release, or add --no-children");
	return error_system("the module cannot start sampling");
}

static struct opa_error *release_sample(void *context, struct opa_bytes sample, uint32_t tag)
{
	return kmod_records_take(context, sample);
}

static struct opa_error *prepare(struct kmod_source *source)
{
	TRY(kmod_open(&source->fd));
	if (source->sampling->target.kind != TARGET_COMMAND)
		return NULL;
	// The module goes by ancestry, which an orphan would lose if init adopted it.
	if (prctl(PR_SET_CHILD_SUBREAPER, 1) != 0)
		return error_system("cannot adopt the command's orphans");
	return begin(source);
}

static struct opa_error *create(struct sampling *sampling, struct record_sink sink,
				struct notices *notices, void **ret)
{
	TRY(adapt(sampling, notices));
	struct kmod_source *source;
	TRY(ALLOCATE(source, 1));
	source->sampling = sampling;
	source->notices = notices;
	source->fd = -1;
	source->order =
		(struct record_order){ .release = release_sample, .context = &source->records };
	kmod_records_init(&source->records, sampling, sink);
	struct opa_error *error = prepare(source);
	if (error)
		destroy(source);
	else
		*ret = source;
	return error;
}

static struct opa_error *start(void *self)
{
	struct kmod_source *source = self;
	return source->sampling->target.kind == TARGET_COMMAND ? NULL : begin(source);
}

static int ready_fd(const void *self)
{
	return ((const struct kmod_source *)self)->fd;
}

/** The command's own status is left for whoever ran it. */
static void reap_orphans(pid_t command)
{
	for (;;) {
		siginfo_t ended = { 0 };
		if (waitid(P_ALL, 0, &ended, WEXITED | WNOHANG | WNOWAIT) != 0 || !ended.si_pid ||
		    ended.si_pid == command)
			return;
		waitpid(ended.si_pid, NULL, 0);
	}
}

static struct opa_error *read_samples(struct kmod_source *source, size_t max_reads)
{
	for (size_t i = 0; i < max_reads; i++) {
		ssize_t size = RETRY(read(source->fd, source->samples, READ_SIZE));
		if (size < 0)
			return error_system("cannot read " KMOD_DEVICE);
		struct cursor samples =
			cursor_over(bytes_at(source->samples, (size_t)size), HOST_IS_BIG_ENDIAN);
		while (samples.left) {
			struct opa_bytes sample;
			uint64_t time;
			TRY(kmod_next_sample(&samples, &sample, &time));
			TRY(record_order_push(&source->order, time, sample, 0));
		}
		if ((size_t)size + OPARCHIVE_MAX_SAMPLE_SIZE <= READ_SIZE)
			break;
	}
	return NULL;
}

static struct opa_error *report_loss(const struct kmod_source *source, enum opa_loss_kind kind,
				     uint64_t count)
{
	struct record record = { .kind = RECORD_LOSS, .loss = { kind, count } };
	struct record_sink sink = source->records.sink;
	return count ? sink.take(sink.context, &record, 0) : NULL;
}

static struct opa_error *update_status(struct kmod_source *source)
{
	struct oparchive_status before = source->reported;
	if (ioctl(source->fd, OPARCHIVE_IOC_STATUS, &source->reported) != 0)
		return error_system("cannot read the module's losses");
	TRY(report_loss(source, OPA_LOSS_RECORDS, source->reported.dropped - before.dropped));
	return report_loss(source, OPA_LOSS_SAMPLES, source->reported.missed - before.missed);
}

static struct opa_error *deliver(void *self)
{
	struct kmod_source *source = self;
	if (source->sampling->target.kind == TARGET_COMMAND)
		reap_orphans(source->sampling->target.pid);
	TRY(update_status(source));
	TRY(read_samples(source, MAX_READS));
	return record_order_release(&source->order, source->reported.time - SETTLING_TIME);
}

static struct opa_error *finish(void *self)
{
	struct kmod_source *source = self;
	if (ioctl(source->fd, OPARCHIVE_IOC_STOP) != 0)
		return error_system("the module cannot stop sampling");
	TRY(update_status(source));
	TRY(read_samples(source, SIZE_MAX));
	TRY(record_order_finish(&source->order));
	if (!source->records.late_samples)
		return NULL;
	struct caveat caveat = { "late-mappings", .unit = "samples",
				 .amount = (int64_t)source->records.late_samples };
	return notices_caveat(source->notices, caveat,
			      "samples were tied to their files a moment late, and are wrong"
			      " if a library was replaced in that moment");
}

const struct sampler kmod_sampler = { "kmod", create, destroy, start, ready_fd, deliver, finish };
