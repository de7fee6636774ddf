#include "collect/source/tracee_timer.h"

#include "common/cursor.h"
#include "common/input.h"
#include "track/clock.h"
#include "track/task_files.h"

#include <fcntl.h>
#include <sys/ptrace.h>

enum {
	/** glibc's SIGSETXID and musl's SIGCANCEL. */
	TIMER_SIGNAL = 33,
	/** The value that comes with it, to tell it from a program's own. */
	TIMER_MARK = 0x6f706572,
	/** The calling thread's user and system time, which the tick charges. */
	THREAD_TICK_CLOCK = -4,
	TRIAL_TICKS = 3,
	TRIAL_READ_SIZE = 1 << 20,

	/** Arguments go below the stack, and below what a function may keep there. */
	RED_ZONE_SIZE = 128,
	SIGEVENT_SIZE = 64,
};

/** Structures for a call, in the thread's own layout. */
union scratch {
	uint64_t wide[SIGEVENT_SIZE / 8];
	uint32_t narrow[SIGEVENT_SIZE / 4];
};

uint64_t tracee_timer_tick(void)
{
	struct timespec tick = { 0 };
	clock_getres(CLOCK_MONOTONIC_COARSE, &tick);
	return (uint64_t)nanoseconds_in(tick);
}

static void do_nothing(int number)
{
}

/** A long read of zeros returns early if a signal is raised in the middle of it. */
static bool reads_are_cut_short(void)
{
	AUTO_CLOSE int zeros = open("/dev/zero", O_RDONLY | O_CLOEXEC);
	AUTO_FREE char *buffer = malloc(TRIAL_READ_SIZE);
	int64_t end = clock_now(THREAD_TICK_CLOCK) + TRIAL_TICKS * (int64_t)tracee_timer_tick();
	while (clock_now(THREAD_TICK_CLOCK) < end)
		if (!buffer || read(zeros, buffer, TRIAL_READ_SIZE) != TRIAL_READ_SIZE)
			return true;
	return false;
}

int tracee_timer_try(bool *cuts_calls_short)
{
	signal(SIGPROF, do_nothing);
	sigset_t signals;
	sigemptyset(&signals);
	sigaddset(&signals, SIGPROF);
	sigprocmask(SIG_UNBLOCK, &signals, NULL);

	struct sigevent event = { .sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGPROF };
	const struct timespec at_once = { .tv_nsec = 1000 };
	timer_t timer;
	if (timer_create(THREAD_TICK_CLOCK, &event, &timer) != 0)
		return errno;
	int errnum =
		timer_settime(timer, 0, &(struct itimerspec){ at_once, at_once }, NULL) ? errno : 0;
	*cuts_calls_short = !errnum && reads_are_cut_short();
	timer_delete(timer);
	return errnum;
}

uint64_t tracee_timer_periods(const siginfo_t *signal)
{
	bool is_ours = signal->si_signo == TIMER_SIGNAL && signal->si_code == SI_TIMER &&
		       signal->si_value.sival_int == TIMER_MARK;
	return is_ours ? 1 + (uint64_t)signal->si_overrun : 0;
}

static uint64_t scratch_address(const struct timer_setup *setup)
{
	uint64_t top = tracee_registers_in(&setup->saved).stack_pointer - RED_ZONE_SIZE;
	return top - top % sizeof(uint64_t) - sizeof(union scratch);
}

static bool write_scratch(const struct timer_setup *setup, pid_t tid, const union scratch *scratch)
{
	AUTO_CLOSE int memory = open(proc_path((uint32_t)tid, "mem").text, O_WRONLY | O_CLOEXEC);
	return pwrite(memory, scratch, sizeof(*scratch), (off_t)scratch_address(setup)) ==
	       sizeof(*scratch);
}

static int read_timer_id(const struct timer_setup *setup, pid_t tid)
{
	AUTO_CLOSE int memory = open(proc_path((uint32_t)tid, "mem").text, O_RDONLY | O_CLOEXEC);
	int id;
	return pread(memory, &id, sizeof(id), (off_t)scratch_address(setup)) == sizeof(id)
		       ? id
		       : NO_TIMER;
}

static void put_word(union scratch *scratch, bool is_wide, size_t place, uint64_t value)
{
	if (is_wide)
		scratch->wide[place] = value;
	else
		scratch->narrow[place] = (uint32_t)value;
}

static void put_time(union scratch *scratch, bool is_wide, size_t place, uint64_t nanoseconds)
{
	put_word(scratch, is_wide, place, nanoseconds / NANOSECONDS_PER_SECOND);
	put_word(scratch, is_wide, place + 1, nanoseconds % NANOSECONDS_PER_SECOND);
}

static struct tracee_call describe_call(const struct timer_setup *setup, union scratch *scratch)
{
	bool is_wide = tracee_registers_in(&setup->saved).word_bits == 64;
	uint64_t address = scratch_address(setup);
	uint32_t *after_value = &scratch->narrow[is_wide ? 2 : 1];
	switch (setup->call) {
	case CALL_SIGACTION:
		put_word(scratch, is_wide, 0, (uintptr_t)SIG_IGN);
		return (struct tracee_call){ setup->call,
					     { TIMER_SIGNAL, address, 0, sizeof(uint64_t) } };
	case CALL_TIMER_CREATE:
		scratch->narrow[0] = TIMER_MARK;
		after_value[0] = TIMER_SIGNAL;
		after_value[1] = SIGEV_THREAD_ID;
		after_value[2] = setup->own_tid;
		// The id is written over the event, which has been read by then.
		return (struct tracee_call){ setup->call,
					     { (uint64_t)THREAD_TICK_CLOCK, address, address } };
	case CALL_TIMER_SETTIME:
		put_time(scratch, is_wide, 0, setup->period);
		// A first period of any length gives a short thread its fair chance of a sample.
		put_time(scratch, is_wide, 2,
			 1 + (uint64_t)clock_now(CLOCK_MONOTONIC) % setup->period);
		return (struct tracee_call){ setup->call, { (uint64_t)setup->timer, 0, address } };
	default:
		return (struct tracee_call){ setup->call, { (uint64_t)setup->stale_timer } };
	}
}

static void start_call(struct timer_setup *setup, pid_t tid, enum tracee_call_kind kind)
{
	setup->call = kind;
	union scratch scratch = { 0 };
	struct tracee_call call = describe_call(setup, &scratch);
	struct tracee_state state = setup->saved;
	tracee_prepare_call(&state, setup->site, &call);
	if (!write_scratch(setup, tid, &scratch) || !tracee_set_state(tid, &state))
		timer_setup_end(setup, tid);
}

static struct opa_error *has_own_filter(struct opa_bytes status, bool *ret)
{
	AUTO_FREE char_vector ours = { 0 };
	TRY(running_read((uint32_t)getpid(), "status", &ours));
	static const char *const keys[] = { "Seccomp", "Seccomp_filters" };
	*ret = false;
	for (size_t i = 0; i < ARRAY_SIZE(keys); i++)
		*ret |= !bytes_equal(running_status_value(status, keys[i]),
				     running_status_value(bytes_in(&ours), keys[i]));
	return NULL;
}

/** With other threads, one of them might be installing a handler at this moment. */
static bool must_ignore_signal(struct opa_bytes status)
{
	uint64_t ignored = 0, caught = 0;
	parse_number(running_status_value(status, "SigIgn"), 16, &ignored);
	parse_number(running_status_value(status, "SigCgt"), 16, &caught);
	return !((ignored | caught) >> (TIMER_SIGNAL - 1) & 1) &&
	       bytes_are(running_status_value(status, "Threads"), "1");
}

static uint32_t own_tid_of(struct opa_bytes status, pid_t tid)
{
	uint64_t id = (uint64_t)tid;
	for (struct cursor ids = cursor_over(running_status_value(status, "NSpid"), false);
	     ids.left;)
		parse_number(cursor_until(&ids, '\t'), 10, &id);
	return (uint32_t)id;
}

struct opa_error *timer_setup_begin(struct timer_setup *setup, pid_t tid)
{
	*setup = (struct timer_setup){ .period = setup->period,
				       .timer = NO_TIMER,
				       .stale_timer = setup->stale_timer };
	AUTO_FREE char_vector status = { 0 };
	bool is_filtered;
	TRY(running_read((uint32_t)tid, "status", &status));
	TRY(has_own_filter(bytes_in(&status), &is_filtered));
	if (is_filtered || !tracee_get_state(tid, &setup->saved))
		return NULL;
	TRY(tracee_find_call_site(tid, &setup->saved, &setup->site));

	// No handler may run while the registers are ours.
	uint64_t everything = UINT64_MAX;
	if (!setup->site.address ||
	    ptrace(PTRACE_GETSIGMASK, tid, sizeof(everything), &setup->saved_mask) != 0 ||
	    ptrace(PTRACE_SETSIGMASK, tid, sizeof(everything), &everything) != 0)
		return NULL;
	setup->is_under_way = true;
	setup->own_tid = own_tid_of(bytes_in(&status), tid);
	start_call(setup, tid,
		   must_ignore_signal(bytes_in(&status)) ? CALL_SIGACTION : CALL_TIMER_CREATE);
	return NULL;
}

void timer_setup_continue(struct timer_setup *setup, pid_t tid)
{
	setup->is_in_call = !setup->is_in_call;
	if (setup->is_in_call)
		return;
	struct tracee_state state;
	bool succeeded = tracee_get_state(tid, &state) && tracee_result(&state) == 0;
	if (succeeded && setup->call == CALL_TIMER_CREATE)
		setup->timer = read_timer_id(setup, tid);
	setup->is_armed |= succeeded && setup->call == CALL_TIMER_SETTIME;
	if (setup->call == CALL_TIMER_DELETE)
		setup->stale_timer = NO_TIMER;

	bool is_done = setup->call >= CALL_TIMER_SETTIME && setup->stale_timer == NO_TIMER;
	if (succeeded && !is_done)
		start_call(setup, tid, setup->call + 1);
	else
		timer_setup_end(setup, tid);
}

void timer_setup_end(struct timer_setup *setup, pid_t tid)
{
	tracee_set_state(tid, &setup->saved);
	ptrace(PTRACE_SETSIGMASK, tid, sizeof(setup->saved_mask), &setup->saved_mask);
	setup->is_under_way = false;
}
