/*
 * Gives a traced thread a timer on its own CPU time.
 *
 * Stopping a thread from outside would cut its system calls short, and on a busy machine would find
 * it wherever it last gave up the CPU. Its own timer is looked at by the kernel's tick, however
 * late the tracer is, and x86 and arm64 raise its signal only on the way back to user code. The
 * tracer takes that signal for a sample, and the thread never gets it.
 *
 * The signal is one that C libraries keep for themselves and let no program block. Should the
 * tracer go first, it is ignored, or meets the library's handler, which passes over it.
 *
 * A thread can only make its own timer, so the tracer has it run a few system calls before its
 * first instruction. Each takes two stops, which the tracer's loop passes on as they come.
 */
#ifndef COLLECT_SOURCE_TRACEE_TIMER_H
#define COLLECT_SOURCE_TRACEE_TIMER_H

#include "collect/source/tracee.h"

#include <signal.h>

/** No timer fires more often than this, in nanoseconds. */
uint64_t tracee_timer_tick(void);

/**
 * Tries a timer on the calling process, which must have one thread and no other use for the signal.
 * Gives an errno if none can be made. Takes three ticks.
 */
int tracee_timer_try(bool *cuts_calls_short);

/** How many periods the signal stands for, or 0 if it is not from one of these timers. */
uint64_t tracee_timer_periods(const siginfo_t *signal);

#define NO_TIMER (-1)

/** The making of one thread's timer. */
struct timer_setup {
	uint64_t period;
	int timer;	 ///< Once it exists; or NO_TIMER.
	int stale_timer; ///< Of a thread of that process that has ended, to delete; or NO_TIMER.
	bool is_armed;

	bool is_under_way;
	bool is_in_call;
	enum tracee_call_kind call;
	struct tracee_state saved;
	uint64_t saved_mask;
	struct call_site site;
	uint32_t own_tid; ///< In its own pid namespace.
};

/**
 * Starts on a thread that has just begun or returned from an exec. Set the period and the stale
 * timer first. While is_under_way, the thread must be resumed with PTRACE_SYSCALL. One that has a
 * seccomp filter of its own is left alone, since the calls might kill it.
 */
struct opa_error *timer_setup_begin(struct timer_setup *setup, pid_t tid);

/** Goes on, at a stop for a system call. */
void timer_setup_continue(struct timer_setup *setup, pid_t tid);

/** Puts the thread back as it was. It may be at any stop but the one that is_in_call follows. */
void timer_setup_end(struct timer_setup *setup, pid_t tid);

#endif
