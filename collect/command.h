/* Running the profiled command, and passing on the signals that ask it to end. */
#ifndef COLLECT_COMMAND_H
#define COLLECT_COMMAND_H

#include "common/error.h"

#include <signal.h>
#include <sys/types.h>

struct command {
	const char *name;
	pid_t pid;
	int control_fd; ///< A socket to the child, until it has been started.
	int signal_fd;	///< Readable when command_take_signals() has work to do.
	bool ignores_interrupt;

	unsigned interruptions; ///< Signals so far that asked for an end.
	bool ended;
	int exit_status; ///< As a shell gives it: 128 plus the signal, if one ended it.
};

/**
 * Forks a child that waits for command_start(), and blocks the signals that concern it in the
 * caller, which must have no other threads yet. With @p divert_output, what the command writes to
 * standard output goes to standard error.
 */
struct opa_error *command_create(char *const *arguments, bool divert_output, struct command **ret);

/** A child that was never started is ended. One that is running is left alone. */
void command_destroy(struct command *command);
DEFINE_GUARD(command)

/** Lets the child exec, and fails if it could not. */
struct opa_error *command_start(struct command *command);

/** Handles the pending signals without waiting. */
void command_take_signals(struct command *command);

/** Handles signals until the command has ended. */
void command_wait(struct command *command);

#endif
