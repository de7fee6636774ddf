#include "collect/source/tracer.h"

#include "collect/source/dither.h"
#include "collect/source/running.h"
#include "collect/source/tracee_resume.h"
#include "collect/source/tracee_timer.h"
#include "collect/source/tracer_output.h"
#include "common/output.h"
#include "track/clock.h"

#include <poll.h>
#include <sys/ptrace.h>
#include <sys/signalfd.h>
#include <sys/wait.h>

enum {
	/** With PTRACE_O_TRACESYSGOOD. */
	CALL_STOP = SIGTRAP | 0x80,
	/** So that many threads cannot keep the tracer from its socket. */
	STOPS_AT_ONCE = 64,
	/** How often threads are checked for having had to wait; each one adds to it. */
	CHECK_INTERVAL_MS = 20,
	THREADS_PER_MS = 4,
	CHECKS_TO_DITHER_FOR = 5,
	/** A CPU is busy if a thread waits for this fraction of the time that it runs. */
	BUSY_DIVISOR = 10,
};

enum thread_phase {
	THREAD_NEW, ///< It gets its timer at its first stop on the way to user code.
	THREAD_RUNNING,
	THREAD_EXITING,
};

struct traced_thread {
	struct reported_thread reported;
	enum thread_phase phase;
	struct scheduled_time checked;
	struct timer_setup setup;
	struct call_remainder remainder;
};

/** A timer outlives its thread, and counts against its owner's limit on pending signals. */
struct stale_timer {
	uint32_t pid;
	int id;
};

struct tracer {
	struct tracer_output output;
	VECTOR(struct traced_thread) threads;
	VECTOR(struct stale_timer) stale_timers;
	struct dither dither;
	int64_t next_check;
	bool is_leaving;
};

static void tracer_deinit(struct tracer *tracer)
{
	dither_deinit(&tracer->dither);
	tracer_output_deinit(&tracer->output);
	free(tracer->threads.items);
	free(tracer->stale_timers.items);
}

static struct traced_thread *find_thread(const struct tracer *tracer, uint32_t tid)
{
	for (size_t i = 0; i < tracer->threads.count; i++)
		if (tracer->threads.items[i].reported.tid == tid)
			return &tracer->threads.items[i];
	return NULL;
}

static struct opa_error *add_thread(struct tracer *tracer, uint32_t tid, enum thread_phase phase)
{
	pid_t pid = (pid_t)tid;
	// It may have been killed already.
	opa_error_destroy(running_process_of(&pid));
	struct traced_thread thread = {
		.reported = { .tid = tid, .pid = (uint32_t)pid },
		.phase = phase,
		.setup = { .period = (uint64_t)tracer->output.period, .timer = NO_TIMER },
	};
	if (phase == THREAD_NEW && (uint32_t)pid == tid)
		TRY(tracer_output_program(&tracer->output, &thread.reported));
	return vector_push(&tracer->threads, thread);
}

static void remove_thread(struct tracer *tracer, struct traced_thread *thread)
{
	*thread = tracer->threads.items[--tracer->threads.count];
}

static int take_stale_timer(struct tracer *tracer, uint32_t pid)
{
	for (size_t i = 0; i < tracer->stale_timers.count; i++) {
		struct stale_timer timer = tracer->stale_timers.items[i];
		if (timer.pid == pid) {
			tracer->stale_timers.items[i] =
				tracer->stale_timers.items[--tracer->stale_timers.count];
			return timer.id;
		}
	}
	return NO_TIMER;
}

static void forget_stale_timers(struct tracer *tracer, uint32_t pid)
{
	while (take_stale_timer(tracer, pid) != NO_TIMER)
		continue;
}

/** The kernel reports the end of a main thread only after those of all the others. */
static struct opa_error *on_end(struct tracer *tracer, uint32_t tid)
{
	struct traced_thread *thread = find_thread(tracer, tid);
	if (!thread)
		return NULL;
	struct stale_timer timer = { thread->reported.pid, thread->setup.timer };
	remove_thread(tracer, thread);
	if (tid == timer.pid)
		forget_stale_timers(tracer, timer.pid);
	return tid == timer.pid || timer.id == NO_TIMER ? NULL
							: vector_push(&tracer->stale_timers, timer);
}

/** Any thread may exec. It takes the main thread's id, and the process loses its timers. */
static struct opa_error *on_exec(struct tracer *tracer, uint32_t pid)
{
	unsigned long former_tid = pid;
	ptrace(PTRACE_GETEVENTMSG, pid, NULL, &former_tid);
	const struct traced_thread *former = find_thread(tracer, (uint32_t)former_tid);
	int64_t accounted = former ? former->reported.accounted : 0;
	for (size_t i = tracer->threads.count; i-- > 0;)
		if (tracer->threads.items[i].reported.pid == pid)
			remove_thread(tracer, &tracer->threads.items[i]);
	forget_stale_timers(tracer, pid);

	// The call has yet to set its result, so another stop is needed. One at the end of the call
	// would not do: 32-bit ARM omits that if its start was not traced.
	ptrace(PTRACE_INTERRUPT, pid, NULL, NULL);
	TRY(add_thread(tracer, pid, THREAD_NEW));
	find_thread(tracer, pid)->reported.accounted = accounted;
	return NULL;
}

static struct opa_error *close_thread(struct tracer *tracer, struct traced_thread *thread)
{
	if (thread->phase == THREAD_EXITING)
		return NULL;
	thread->phase = THREAD_EXITING;
	thread->setup.is_under_way = thread->remainder.is_under_way = false;
	return tracer_output_close(&tracer->output, &thread->reported, thread->setup.is_armed);
}

static struct opa_error *give_timer(struct tracer *tracer, struct traced_thread *thread)
{
	thread->phase = THREAD_RUNNING;
	if (tracer->is_leaving)
		return NULL;
	thread->setup.stale_timer = take_stale_timer(tracer, thread->reported.pid);
	return timer_setup_begin(&thread->setup, (pid_t)thread->reported.tid);
}

static void on_call_stop(struct traced_thread *thread)
{
	if (thread->setup.is_under_way)
		timer_setup_continue(&thread->setup, (pid_t)thread->reported.tid);
	else if (thread->remainder.is_under_way)
		call_remainder_continue(&thread->remainder, (pid_t)thread->reported.tid);
}

static struct opa_error *take_sample(struct tracer *tracer, struct traced_thread *thread,
				     const struct tracee_state *state, uint64_t periods)
{
	struct traced_thread *main = find_thread(tracer, thread->reported.pid) ?: thread;
	return tracer_output_sample(&tracer->output, &thread->reported, &main->reported, state,
				    periods);
}

/** Clears *signal_number if the thread is not to get it. */
static struct opa_error *on_signal(struct tracer *tracer, struct traced_thread *thread,
				   int *signal_number)
{
	pid_t tid = (pid_t)thread->reported.tid;
	siginfo_t signal = { 0 };
	ptrace(PTRACE_GETSIGINFO, tid, NULL, &signal);
	uint64_t periods = tracee_timer_periods(&signal);
	if (periods)
		*signal_number = 0;
	// Every signal but SIGSTOP is blocked meanwhile.
	if (thread->setup.is_under_way)
		return NULL;
	if (thread->remainder.is_under_way && periods)
		return take_sample(tracer, thread, &thread->remainder.saved, periods);
	if (thread->remainder.is_under_way)
		call_remainder_end(&thread->remainder, tid);

	struct tracee_state state;
	if (!tracee_get_state(tid, &state))
		return NULL;
	tracee_restart_wait(tid, &state);
	if (periods)
		return take_sample(tracer, thread, &state, periods);
	return tracer->is_leaving
		       ? NULL
		       : call_remainder_begin(&thread->remainder, tid, &state, *signal_number);
}

/** Whether the registers are ours, so that the thread must not be let go. */
static bool is_borrowed(const struct traced_thread *thread)
{
	return thread->setup.is_under_way || thread->remainder.is_under_way;
}

static void give_back(struct traced_thread *thread)
{
	if (thread->setup.is_under_way && !thread->setup.is_in_call)
		timer_setup_end(&thread->setup, (pid_t)thread->reported.tid);
	if (thread->remainder.is_under_way && !thread->remainder.is_in_call)
		call_remainder_end(&thread->remainder, (pid_t)thread->reported.tid);
}

static struct opa_error *on_stop(struct tracer *tracer, uint32_t tid, int status)
{
	int event = status >> 16, stop_signal = WSTOPSIG(status), passed_signal = 0;
	if (event == PTRACE_EVENT_EXEC)
		TRY(on_exec(tracer, tid));
	else if (!find_thread(tracer, tid))
		TRY(add_thread(tracer, tid, THREAD_NEW));
	struct traced_thread *thread = find_thread(tracer, tid);

	bool is_job_stop = event == PTRACE_EVENT_STOP && stop_signal != SIGTRAP;
	struct opa_error *error = NULL;
	if (event == PTRACE_EVENT_EXIT) {
		error = close_thread(tracer, thread);
	} else if (event == PTRACE_EVENT_STOP && !is_job_stop && thread->phase == THREAD_NEW) {
		error = give_timer(tracer, thread);
	} else if (!event && stop_signal == CALL_STOP) {
		on_call_stop(thread);
	} else if (!event) {
		passed_signal = stop_signal;
		error = on_signal(tracer, thread, &passed_signal);
	}

	if (tracer->is_leaving)
		give_back(thread);
	if (is_job_stop)
		ptrace(PTRACE_LISTEN, tid, NULL, NULL);
	else if (is_borrowed(thread))
		ptrace(PTRACE_SYSCALL, tid, NULL, (long)passed_signal);
	else
		ptrace(PTRACE_CONT, tid, NULL, (long)passed_signal);
	return error;
}

/** Gives false if no thread had news. */
static struct opa_error *take_news(struct tracer *tracer, int flags, bool *ret)
{
	int status;
	pid_t tid = waitpid(-1, &status, flags | __WALL);
	*ret = tid > 0;
	if (tid <= 0)
		return NULL;
	return WIFSTOPPED(status) ? on_stop(tracer, (uint32_t)tid, status)
				  : on_end(tracer, (uint32_t)tid);
}

static struct opa_error *dither_busy_cpus(struct tracer *tracer)
{
	int64_t now = clock_now(CLOCK_MONOTONIC);
	if (now < tracer->next_check)
		return NULL;
	int64_t interval = (CHECK_INTERVAL_MS + (int64_t)tracer->threads.count / THREADS_PER_MS) *
			   (NANOSECONDS_PER_SECOND / 1000);
	tracer->next_check = now + interval;
	for (size_t i = 0; i < tracer->threads.count; i++) {
		struct traced_thread *thread = &tracer->threads.items[i];
		struct scheduled_time before = thread->checked;
		TRY(tracer_read_time(&tracer->output, thread->reported.tid, &thread->checked));
		if (thread->checked.waiting - before.waiting <=
		    (thread->checked.running - before.running) / BUSY_DIVISOR)
			continue;
		uint32_t cpu_plus_1;
		struct opa_bytes name;
		TRY(tracer_read_place(&tracer->output, thread->reported.tid, &cpu_plus_1, &name));
		if (cpu_plus_1)
			TRY(dither_until(&tracer->dither, cpu_plus_1 - 1,
					 now + CHECKS_TO_DITHER_FOR * interval));
	}
	return NULL;
}

static struct opa_error *follow(struct tracer *tracer, int signal_fd)
{
	for (bool has_news = false;;) {
		struct pollfd waits[] = {
			{ .fd = tracer->output.socket,
			  .events = POLLIN | (tracer->output.backlog.count ? POLLOUT : 0) },
			{ .fd = signal_fd, .events = POLLIN },
		};
		poll(waits, ARRAY_SIZE(waits), has_news ? 0 : CHECK_INTERVAL_MS);
		if (waits[0].revents & ~POLLOUT)
			return NULL;
		struct signalfd_siginfo ignored;
		while (read(signal_fd, &ignored, sizeof(ignored)) > 0)
			continue;
		has_news = true;
		for (int i = 0; has_news && i < STOPS_AT_ONCE; i++)
			TRY(take_news(tracer, WNOHANG, &has_news));
		tracer_output_send(&tracer->output);
		TRY(dither_busy_cpus(tracer));
	}
}

static bool has_borrowed(const struct tracer *tracer)
{
	for (size_t i = 0; i < tracer->threads.count; i++)
		if (is_borrowed(&tracer->threads.items[i]))
			return true;
	return false;
}

/** Gives every thread its own registers back. The kernel lets go of them when the tracer exits. */
static void leave(struct tracer *tracer)
{
	tracer->is_leaving = true;
	for (size_t i = 0; i < tracer->threads.count; i++)
		if (is_borrowed(&tracer->threads.items[i]))
			ptrace(PTRACE_INTERRUPT, tracer->threads.items[i].reported.tid, NULL, NULL);
	for (bool has_news = true; has_news && has_borrowed(tracer);)
		opa_error_destroy(take_news(tracer, 0, &has_news));
}

static struct opa_error *trace(struct tracer *tracer, int signal_fd)
{
	struct opa_error *error = follow(tracer, signal_fd);
	leave(tracer);
	for (size_t i = 0; !error && i < tracer->threads.count; i++)
		error = close_thread(tracer, &tracer->threads.items[i]);
	return error ?: tracer_output_finish(&tracer->output);
}

struct opa_error *tracer_run(const struct sampling *sampling, int socket)
{
	AUTO(tracer_deinit)
	struct tracer tracer = {
		.output = { .sampling = sampling,
			    .period = (int64_t)event_fixed_period(sampling->events.requests.items),
			    .socket = socket },
	};
	uint32_t pid = (uint32_t)sampling->target.pid;
	TRY(add_thread(&tracer, pid, THREAD_RUNNING));

	// Nothing that a terminal sends may end or stop the tracer while it has a thread's
	// registers.
	sigset_t signals;
	sigfillset(&signals);
	sigprocmask(SIG_BLOCK, &signals, NULL);
	sigemptyset(&signals);
	sigaddset(&signals, SIGCHLD);
	AUTO_CLOSE int signal_fd = signalfd(-1, &signals, SFD_NONBLOCK);
	long options = PTRACE_O_TRACECLONE | PTRACE_O_TRACEFORK | PTRACE_O_TRACEVFORK |
		       PTRACE_O_TRACEEXEC | PTRACE_O_TRACEEXIT | PTRACE_O_TRACESYSGOOD;
	struct tracer_greeting greeting = { 0 };
	greeting.timer_errnum = tracee_timer_try(&greeting.cuts_calls_short);
	if (signal_fd < 0 || ptrace(PTRACE_SEIZE, pid, NULL, options) != 0)
		greeting.trace_errnum = errno;
	TRY(write_fully(socket, "operf", bytes_at(&greeting, sizeof(greeting))));
	return greeting.timer_errnum || greeting.trace_errnum ? NULL : trace(&tracer, signal_fd);
}
