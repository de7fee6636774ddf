/* Sampling a launched command with no privilege. The work is in tracer.c and tracee_timer.c. */
#include "collect/source/record_pipe.h"
#include "collect/source/running.h"
#include "collect/source/tracee_timer.h"
#include "collect/source/tracer.h"
#include "track/architecture.h"

#include <inttypes.h>
#include <linux/perf_event.h>
#include <sys/param.h>
#include <sys/socket.h>
#include <sys/utsname.h>
#include <sys/wait.h>

enum {
	READ_SIZE = 256 * 1024
};

/** It is not cpu-clock: the kernel's time goes to the user code that called it. */
static const struct event_type timer_event = {
	"ptrace-clock",
	"CPU time in nanoseconds, sampled by ptrace",
	PERF_TYPE_SOFTWARE,
	PERF_COUNT_SW_TASK_CLOCK,
};

struct ptrace_source {
	struct record_sink sink;
	struct notices *notices;
	uint64_t period; ///< These three are in nanoseconds.
	uint64_t sampled;
	uint64_t unsampled;
	pid_t tracer;
	int socket;
	char_vector stream;
};

static void destroy(void *self)
{
	struct ptrace_source *source = self;
	if (!source)
		return;
	close_guard(&source->socket);
	if (source->tracer > 0)
		waitpid(source->tracer, NULL, 0);
	free(source->stream.items);
	free(source);
}

static struct opa_error *limit_to_tick(struct event_request *event, struct notices *notices)
{
	uint64_t tick = tracee_timer_tick();
	if (event_fixed_period(event) >= tick)
		return NULL;
	bool was_chosen = event->frequency != DEFAULT_FREQUENCY;
	if (event->period)
		event->period = tick;
	else
		event->frequency = (NANOSECONDS_PER_SECOND + tick / 2) / tick;
	return was_chosen ? notices_warn(notices,
					 "sampling at %" PRIu64 " Hz, the rate of the kernel's tick"
					 " and the most that --sampler=ptrace can",
					 NANOSECONDS_PER_SECOND / tick)
			  : NULL;
}

static struct opa_error *adapt(struct sampling *sampling, struct notices *notices)
{
	struct event_request *event = sampling->events.requests.items;
	if (!tracee_is_supported())
		return error_new(OPA_ERROR_UNSUPPORTED,
				 "--sampler=ptrace works only on x86, ARM, arm64 and s390x");
	if (sampling->target.kind != TARGET_COMMAND || sampling->target.cpus.count)
		return error_new(
			OPA_ERROR_USAGE,
			"--sampler=ptrace samples only a command that it runs, on every CPU");
	TRY(sampling_check_timer(sampling, ptrace_sampler.name));
	if (event->excluded & OPA_MODE_USER)
		return error_new(OPA_ERROR_USAGE, "--sampler=ptrace cannot see into the kernel");
	if (event->excluded)
		TRY(notices_warn(notices,
				 "--sampler=ptrace cannot leave out the kernel's time, which"
				 " counts for the code that called it"));
	event->type = timer_event;
	event->excluded = 0;
	TRY(limit_to_tick(event, notices));
	if (!sampling->stack_method)
		return NULL;
	// No kernel follows frame pointers for it, so its stacks are the unwinder's or none.
	struct utsname system = { 0 };
	uname(&system);
	bool unwinds = architecture_perf_mask(bytes_of(system.machine));
	sampling->stack_method = unwinds ? OPA_STACKS_UNWOUND : OPA_STACKS_NONE;
	return unwinds ? NULL
		       : notices_warn(notices,
				      "no stacks were recorded: --sampler=ptrace needs"
				      " unwinding for them, which this build lacks on %s",
				      system.machine);
}

static _Noreturn void become_tracer(const struct sampling *sampling, int socket)
{
	// Pipes that it kept open would never reach their end.
	dup2(socket, STDIN_FILENO);
	bool failed = running_close_descriptors(STDIN_FILENO) || tracer_run(sampling, STDIN_FILENO);
	_exit(failed ? EXIT_FAILURE : EXIT_SUCCESS);
}

static struct opa_error *launch_tracer(struct ptrace_source *source,
				       const struct sampling *sampling)
{
	int ends[2];
	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
		return error_system("cannot start the tracer");
	source->socket = ends[0];
	source->tracer = fork();
	if (source->tracer == 0)
		become_tracer(sampling, ends[1]);
	close(ends[1]);

	struct tracer_greeting greeting;
	errno = ECHILD;
	if (source->tracer < 0 ||
	    recv(source->socket, &greeting, sizeof(greeting), MSG_WAITALL) != sizeof(greeting))
		return error_system("cannot start the tracer");
	errno = greeting.trace_errnum ?: greeting.timer_errnum;
	if (greeting.trace_errnum)
		return error_system("cannot trace the command, which a debugger, a seccomp profile"
				    " or kernel.yama.ptrace_scope may prevent");
	if (greeting.timer_errnum)
		return error_system(
			"--sampler=ptrace needs a timer on CPU time, and cannot make one");
	// quickstart.sh looks for these words.
	return greeting.cuts_calls_short
		       ? notices_warn(
				 source->notices,
				 "on this kernel, --sampler=ptrace may cut the command's reads and"
				 " writes short, and so change its results; perf events do not")
		       : NULL;
}

static struct opa_error *create(struct sampling *sampling, struct record_sink sink,
				struct notices *notices, void **ret)
{
	TRY(adapt(sampling, notices));
	struct ptrace_source *source;
	TRY(ALLOCATE(source, 1));
	*source = (struct ptrace_source){ .sink = sink,
					  .notices = notices,
					  .period = event_fixed_period(
						  sampling->events.requests.items),
					  .socket = -1 };
	struct opa_error *error = launch_tracer(source, sampling);
	if (error)
		destroy(source);
	else
		*ret = source;
	return error;
}

static struct opa_error *start(void *self)
{
	return NULL;
}

static int ready_fd(const void *self)
{
	return ((const struct ptrace_source *)self)->socket;
}

/** A system call that lasted many ticks stops the thread once, and is as many samples. */
static struct opa_error *pass_sample(struct ptrace_source *source, struct record record)
{
	uint64_t weight = record.sample.period;
	uint64_t count = MAX((weight + source->period / 2) / source->period, 1);
	source->sampled += weight;
	record.sample.period = weight / count;
	for (uint64_t i = 0; i < count; i++)
		TRY(source->sink.take(source->sink.context, &record, 0));
	return NULL;
}

static struct opa_error *pass_record(void *context, const struct record *record, size_t event)
{
	struct ptrace_source *source = context;
	if (record->kind == RECORD_SAMPLE)
		return pass_sample(source, *record);
	if (record->kind == RECORD_UNSAMPLED)
		source->unsampled += record->sample.period;
	return source->sink.take(source->sink.context, record, event);
}

static struct opa_error *receive(struct ptrace_source *source, int flags, bool *ended)
{
	char_vector *stream = &source->stream;
	TRY(vector_reserve(stream, stream->count + READ_SIZE));
	ssize_t size = recv(source->socket, stream->items + stream->count, READ_SIZE, flags);
	*ended = size == 0;
	if (size < 0)
		return errno == EAGAIN || errno == EINTR ? NULL
							 : error_system("cannot hear the tracer");
	stream->count += (size_t)size;
	return record_unpack_all(stream, (struct record_sink){ pass_record, source });
}

static struct opa_error *deliver(void *self)
{
	bool ended;
	TRY(receive(self, MSG_DONTWAIT, &ended));
	return ended ? error_new(OPA_ERROR_SYSTEM, "the tracer has died") : NULL;
}

static struct opa_error *finish(void *self)
{
	struct ptrace_source *source = self;
	shutdown(source->socket, SHUT_WR);
	for (bool ended = false; !ended;)
		TRY(receive(source, 0, &ended));
	struct caveat caveat = {
		.kind = "untimed-threads",
		.cure = "use perf events",
		.unit = "the CPU time",
		.amount = (int64_t)source->unsampled,
		.total = (int64_t)(source->unsampled + source->sampled),
	};
	return source->unsampled ? notices_caveat(source->notices, caveat,
						  UNSAMPLED_NAME
						  " is what ptrace missed, as in sandboxed threads"
						  " and while processes start")
				 : NULL;
}

const struct sampler ptrace_sampler = {
	"ptrace", create, destroy, start, ready_fd, deliver, finish
};
