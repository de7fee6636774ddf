/*
 * Undoes what a signal does to a system call only because the thread is traced.
 *
 * The kernel drops a signal that a program ignores, such as most programs' SIGCHLD and SIGWINCH,
 * but not if it is traced. The signal then makes a wait fail, or a long read or write return early.
 * On x86 the registers still say which call that was, so it can be repeated or finished.
 */
#ifndef COLLECT_SOURCE_TRACEE_RESUME_H
#define COLLECT_SOURCE_TRACEE_RESUME_H

#include "collect/source/tracee.h"

/** The rest of a read or a write. */
struct call_remainder {
	bool is_under_way;
	bool is_in_call;
	struct tracee_state saved;
};

/** If the call has failed with EINTR, has it restarted, unless a signal handler runs first. */
void tracee_restart_wait(pid_t tid, struct tracee_state *state);

/**
 * At the stop for @p signal_number: if that is ignored and has cut a transfer short, has the thread
 * do the rest. While is_under_way, it must be resumed with PTRACE_SYSCALL.
 */
struct opa_error *call_remainder_begin(struct call_remainder *remainder, pid_t tid,
				       const struct tracee_state *state, int signal_number);

/** Goes on, at a stop for a system call. */
void call_remainder_continue(struct call_remainder *remainder, pid_t tid);

/** Gives up, at any other stop. The call then returns as much as it has done. */
void call_remainder_end(struct call_remainder *remainder, pid_t tid);

#endif
