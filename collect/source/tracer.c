#include "collect/source/tracer.h"

#include "collect/source/record_pipe.h"
#include "collect/source/running.h"
#include "collect/source/tracee.h"
#include "common/hash.h"
#include "common/input.h"
#include "common/output.h"
#include "track/clock.h"
#include "track/this_machine.h"

#include <poll.h>
#include <signal.h>
#include <sys/ptrace.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/timerfd.h>
#include <sys/wait.h>

enum {
	MAX_BACKLOG = 12 << 20,
	PROCESSOR_FIELD = 36,
	LATE_PERIODS = 3,
};

struct traced_thread {
	uint32_t tid;
	uint32_t pid;
	bool announced;	   ///< Its program has been, so it can be sampled.
	uint64_t due;	   ///< Periods that the interrupt on its way stands for.
	uint64_t cpu_time; ///< At its last sample.
	uint32_t cpu_plus_1;
	uint32_t name_checksum;
	uint32_t maps_checksum; ///< Of the process, in its main thread.
};

struct tracer {
	const struct sampling *sampling;
	uint64_t period;
	VECTOR(struct traced_thread) threads;
	char_vector backlog;
	char_vector text;
	char_vector stack;
	uint64_t lost;
};

static void tracer_deinit(struct tracer *tracer)
{
	free(tracer->threads.items);
	free(tracer->backlog.items);
	free(tracer->text.items);
	free(tracer->stack.items);
}

static struct opa_error *send_record(void *context, const struct record *record, size_t event)
{
	struct record stamped = *record;
	stamped.time = (uint64_t)clock_now(CLOCK_MONOTONIC);
	return record_pack(&stamped, &((struct tracer *)context)->backlog);
}

static struct traced_thread *find_thread(const struct tracer *tracer, uint32_t tid)
{
	for (size_t i = 0; i < tracer->threads.count; i++)
		if (tracer->threads.items[i].tid == tid)
			return &tracer->threads.items[i];
	return NULL;
}

static void remove_thread(struct tracer *tracer, uint32_t tid)
{
	struct traced_thread *thread = find_thread(tracer, tid);
	if (thread)
		*thread = tracer->threads.items[--tracer->threads.count];
}

static struct opa_error *send_name(struct tracer *tracer, struct traced_thread *thread,
				   struct opa_bytes name, bool by_exec)
{
	struct record record = { .kind = RECORD_NAME, .pid = thread->pid, .tid = thread->tid };
	record.name.text = name;
	record.name.by_exec = by_exec;
	uint32_t before = thread->name_checksum;
	thread->name_checksum = hash_checksum(name);
	return by_exec || before != thread->name_checksum ? send_record(tracer, &record, 0) : NULL;
}

/** Nothing reports a new mapping, so the list is compared with what it was. */
static struct opa_error *send_changed_maps(struct tracer *tracer, struct traced_thread *thread)
{
	struct traced_thread *main = find_thread(tracer, thread->pid) ?: thread;
	TRY(running_read_code_maps(thread->tid, &tracer->text));
	uint32_t before = main->maps_checksum;
	main->maps_checksum = hash_checksum(bytes_in(&tracer->text));
	return before == main->maps_checksum
		       ? NULL
		       : running_announce_maps(thread->pid, thread->tid, bytes_in(&tracer->text),
					       (struct record_sink){ send_record, tracer });
}

static struct opa_error *announce_program(struct tracer *tracer, struct traced_thread *thread)
{
	TRY(running_read(thread->tid, "comm", &tracer->text));
	struct cursor name = cursor_over(bytes_in(&tracer->text), false);
	TRY(send_name(tracer, thread, cursor_until(&name, '\n'), true));
	thread->announced = true;
	thread->maps_checksum = 0;
	return send_changed_maps(tracer, thread);
}

static struct opa_error *add_thread(struct tracer *tracer, uint32_t tid)
{
	pid_t pid = (pid_t)tid;
	// It may have been killed already.
	opa_error_destroy(running_process_of(&pid));
	TRY(vector_push(
		&tracer->threads,
		(struct traced_thread){ .tid = tid, .pid = (uint32_t)pid, .announced = true }));
	return (uint32_t)pid == tid
		       ? announce_program(tracer, &tracer->threads.items[tracer->threads.count - 1])
		       : NULL;
}

/** Interrupts a thread only if it is running: most waits would fail, or end early, if disturbed. */
static struct opa_error *interrupt_if_running(struct tracer *tracer, struct traced_thread *thread,
					      uint64_t periods)
{
	TRY(running_read(thread->tid, "stat", &tracer->text));
	struct opa_bytes stat = bytes_in(&tracer->text), name;
	if (!bytes_are(running_stat_field(stat, 0, &name), "R"))
		return NULL;
	uint64_t cpu;
	bool has_cpu = parse_number(running_stat_field(stat, PROCESSOR_FIELD, &name), 10, &cpu);
	thread->cpu_plus_1 = has_cpu ? (uint32_t)cpu + 1 : 0;
	if (!thread->due)
		ptrace(PTRACE_INTERRUPT, thread->tid, NULL, NULL);
	thread->due += periods;
	return send_name(tracer, thread, name, false);
}

static struct opa_error *copy_stack(struct tracer *tracer, uint32_t tid, uint64_t address)
{
	AUTO_CLOSE int memory = open_process_memory(tid);
	TRY(vector_reserve(&tracer->stack, (size_t)tracer->sampling->stack_size));
	ssize_t size =
		pread(memory, tracer->stack.items, tracer->sampling->stack_size, (off_t)address);
	tracer->stack.count = size > 0 ? (size_t)size : 0;
	return NULL;
}

/** A thread that only waited for a CPU looks as if it ran, so the scheduler is asked if it can be.
 */
static struct opa_error *weigh(struct tracer *tracer, struct traced_thread *thread,
			       uint64_t periods, uint64_t *ret)
{
	TRY(running_read(thread->tid, "schedstat", &tracer->text));
	struct cursor fields = cursor_over(bytes_in(&tracer->text), false);
	uint64_t before = thread->cpu_time;
	bool known = parse_number(cursor_field(&fields), 10, &thread->cpu_time) && thread->cpu_time;
	*ret = known && thread->cpu_time >= before ? thread->cpu_time - before
						   : periods * tracer->period;
	// A tracer that had no CPU finds the thread where it gave its own up, which skews shares.
	if (*ret / tracer->period >= LATE_PERIODS)
		tracer->lost += *ret / tracer->period - 1;
	return NULL;
}

static struct opa_error *send_sample(struct tracer *tracer, struct traced_thread *thread,
				     const struct tracee_registers *registers, uint64_t weight)
{
	if (tracer->backlog.count > MAX_BACKLOG) {
		tracer->lost++;
		return NULL;
	}
	TRY(send_changed_maps(tracer, thread));
	struct record record = {
		.kind = RECORD_SAMPLE,
		.mode = MODE_USER,
		.pid = thread->pid,
		.tid = thread->tid,
		.cpu_plus_1 = thread->cpu_plus_1,
		.sample = { .address = registers->program_counter, .period = weight },
	};
	record.sample.user = (struct user_state){
		.word_bits = registers->word_bits,
		.register_mask = registers->mask,
		.registers = cursor_over(
			bytes_at(registers->values, registers->count * sizeof(uint64_t)),
			HOST_IS_BIG_ENDIAN),
		.stack = cursor_over(bytes_in(&tracer->stack), HOST_IS_BIG_ENDIAN),
	};
	return send_record(tracer, &record, 0);
}

static struct opa_error *on_stop(struct tracer *tracer, uint32_t tid, int status)
{
	int event = status >> 16, signal_number = WSTOPSIG(status);
	unsigned long former_tid;
	if (event == PTRACE_EVENT_EXEC && ptrace(PTRACE_GETEVENTMSG, tid, NULL, &former_tid) == 0 &&
	    former_tid != tid)
		remove_thread(tracer, (uint32_t)former_tid);
	if (!find_thread(tracer, tid))
		TRY(add_thread(tracer, tid));
	struct traced_thread *thread = find_thread(tracer, tid);
	// Any stop takes the place of an interrupt that was on its way.
	uint64_t periods = thread->due;
	thread->due = 0;
	if (event == PTRACE_EVENT_STOP && signal_number != SIGTRAP) {
		ptrace(PTRACE_LISTEN, tid, NULL, NULL);
		return NULL;
	}

	struct tracee_registers registers;
	bool sampled =
		tracee_inspect((pid_t)tid, &registers) && periods && event != PTRACE_EVENT_EXEC;
	uint64_t weight = 0;
	if (sampled)
		TRY(weigh(tracer, thread, periods, &weight));
	if (weight && tracer->sampling->stack_method)
		TRY(copy_stack(tracer, tid, registers.stack_pointer));
	if (event == PTRACE_EVENT_EXEC)
		TRY(announce_program(tracer, thread));
	ptrace(PTRACE_CONT, tid, NULL, (long)(event ? 0 : signal_number));
	return weight ? send_sample(tracer, thread, &registers, weight) : NULL;
}

static struct opa_error *take_stops(struct tracer *tracer, int signal_fd)
{
	struct signalfd_siginfo ignored;
	while (read(signal_fd, &ignored, sizeof(ignored)) > 0)
		continue;
	int status;
	for (pid_t tid; (tid = waitpid(-1, &status, WNOHANG | __WALL)) > 0;) {
		if (WIFSTOPPED(status))
			TRY(on_stop(tracer, (uint32_t)tid, status));
		else
			remove_thread(tracer, (uint32_t)tid);
	}
	return NULL;
}

static struct opa_error *take_tick(struct tracer *tracer, int timer_fd)
{
	uint64_t periods;
	if (read(timer_fd, &periods, sizeof(periods)) != sizeof(periods))
		return NULL;
	for (size_t i = 0; i < tracer->threads.count; i++)
		if (tracer->threads.items[i].announced)
			TRY(interrupt_if_running(tracer, &tracer->threads.items[i], periods));
	return NULL;
}

/** Never waits, since stopped threads would wait too. */
static void send_backlog(struct tracer *tracer, int socket)
{
	char_vector *backlog = &tracer->backlog;
	ssize_t sent = backlog->count ? send(socket, backlog->items, backlog->count,
					     MSG_DONTWAIT | MSG_NOSIGNAL)
				      : 0;
	if (sent > 0) {
		backlog->count -= (size_t)sent;
		memmove(backlog->items, backlog->items + sent, backlog->count);
	}
}

static struct opa_error *follow(struct tracer *tracer, int socket, int signal_fd, int timer_fd)
{
	for (;;) {
		struct pollfd waits[] = {
			{ .fd = socket, .events = POLLIN },
			{ .fd = signal_fd, .events = POLLIN },
			{ .fd = timer_fd, .events = POLLIN },
		};
		poll(waits, ARRAY_SIZE(waits), -1);
		TRY(take_stops(tracer, signal_fd));
		if (waits[0].revents)
			break;
		TRY(take_tick(tracer, timer_fd));
		send_backlog(tracer, socket);
	}
	struct record loss = { .kind = RECORD_LOSS, .loss = { OPA_LOSS_SAMPLES, tracer->lost } };
	TRY(send_record(tracer, &loss, 0));
	return write_fully(socket, "operf", bytes_in(&tracer->backlog));
}

struct opa_error *tracer_run(const struct sampling *sampling, int socket)
{
	AUTO(tracer_deinit)
	struct tracer tracer = {
		.sampling = sampling,
		.period = event_fixed_period(sampling->events.requests.items),
	};
	uint32_t pid = (uint32_t)sampling->target.pid;
	TRY(vector_push(&tracer.threads, (struct traced_thread){ .tid = pid, .pid = pid }));

	sigset_t children;
	sigemptyset(&children);
	sigaddset(&children, SIGCHLD);
	sigprocmask(SIG_BLOCK, &children, NULL);
	struct timespec period = { (time_t)(tracer.period / NANOSECONDS_PER_SECOND),
				   (long)(tracer.period % NANOSECONDS_PER_SECOND) };
	AUTO_CLOSE int signal_fd = signalfd(-1, &children, SFD_NONBLOCK);
	AUTO_CLOSE int timer_fd = timerfd_create(CLOCK_MONOTONIC, TFD_NONBLOCK);
	long options =
		PTRACE_O_TRACECLONE | PTRACE_O_TRACEFORK | PTRACE_O_TRACEVFORK | PTRACE_O_TRACEEXEC;
	bool ready =
		signal_fd >= 0 &&
		timerfd_settime(timer_fd, 0, &(struct itimerspec){ period, period }, NULL) == 0 &&
		ptrace(PTRACE_SEIZE, pid, NULL, options) == 0;
	int errnum = ready ? 0 : errno;
	TRY(write_fully(socket, "operf", bytes_at(&errnum, sizeof(errnum))));
	return ready ? follow(&tracer, socket, signal_fd, timer_fd) : NULL;
}
