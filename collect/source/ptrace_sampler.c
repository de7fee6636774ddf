/* Sampling a launched command on a timer, with no privilege. The work is in tracer.c. */
#include "collect/source/record_pipe.h"
#include "collect/source/tracee.h"
#include "collect/source/tracer.h"
#include "track/architecture.h"

#include <linux/perf_event.h>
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
	event->type = timer_event;
	event->excluded = OPA_MODE_KERNEL;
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
	closefrom(STDIN_FILENO + 1);
	_exit(tracer_run(sampling, STDIN_FILENO) ? EXIT_FAILURE : EXIT_SUCCESS);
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

	int errnum = 0;
	if (source->tracer < 0 || recv(source->socket, &errnum, sizeof(errnum), MSG_WAITALL) <= 0)
		return error_system("cannot start the tracer");
	errno = errnum;
	return errnum ? error_system("cannot trace the command, which a debugger, a seccomp profile"
				     " or kernel.yama.ptrace_scope may prevent")
		      : NULL;
}

static struct opa_error *create(struct sampling *sampling, struct record_sink sink,
				struct notices *notices, void **ret)
{
	TRY(adapt(sampling, notices));
	struct ptrace_source *source;
	TRY(ALLOCATE(source, 1));
	*source = (struct ptrace_source){ .sink = sink, .socket = -1 };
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
	return record_unpack_all(stream, source->sink);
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
	return NULL;
}

const struct sampler ptrace_sampler = {
	"ptrace", create, destroy, start, ready_fd, deliver, finish
};
