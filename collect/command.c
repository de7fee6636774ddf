#include "collect/command.h"

#include "collect/signals.h"

#include <poll.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>

enum {
	SIGNALLED_STATUS = 128
};

/** What the command should inherit, as if it had been run directly. */
struct inheritance {
	sigset_t mask;
	bool ignores_children;
};

static _Noreturn void become_command(char *const *arguments, bool divert_output, int control_fd,
				     const struct inheritance *inheritance)
{
	// Yama lets only ancestors trace, and the ptrace sampler is a sibling.
	prctl(PR_SET_PTRACER, getppid());
	char go = 0;
	if (send(control_fd, &go, 1, MSG_NOSIGNAL) == 1 && RETRY(read(control_fd, &go, 1)) == 1) {
		if (inheritance->ignores_children)
			signal(SIGCHLD, SIG_IGN);
		sigprocmask(SIG_SETMASK, &inheritance->mask, NULL);
		if (!divert_output || dup2(STDERR_FILENO, STDOUT_FILENO) >= 0)
			execvp(arguments[0], arguments);
		int errnum = errno;
		send(control_fd, &errnum, sizeof(errnum), MSG_NOSIGNAL);
	}
	_exit(EXIT_FAILURE);
}

static struct opa_error *take_over_signals(struct command *command, struct inheritance *inheritance)
{
	command->ignores_interrupt = signal_is_ignored(SIGINT);
	inheritance->ignores_children = signal_is_ignored(SIGCHLD);
	signal(SIGCHLD, SIG_DFL);
	return signals_take_over(&inheritance->mask, &command->signal_fd);
}

struct opa_error *command_create(char *const *arguments, bool divert_output, struct command **ret)
{
	AUTO(command_guard) struct command *command = NULL;
	TRY(ALLOCATE(command, 1));
	*command = (struct command){ .name = arguments[0], .control_fd = -1, .signal_fd = -1 };
	struct inheritance inheritance;
	TRY(take_over_signals(command, &inheritance));

	int ends[2];
	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
		return error_system("cannot run %s", command->name);
	command->control_fd = ends[0];
	AUTO_CLOSE int child_end = ends[1];
	command->pid = fork();
	if (command->pid < 0)
		return error_system("cannot run %s", command->name);
	if (command->pid == 0) {
		close(command->control_fd);
		become_command(arguments, divert_output, child_end, &inheritance);
	}
	close(take_fd(&child_end));
	if (RETRY(read(command->control_fd, &(char){ 0 }, 1)) != 1)
		return error_system("cannot run %s", command->name);
	*ret = TAKE(command);
	return NULL;
}

void command_destroy(struct command *command)
{
	if (!command)
		return;
	close_guard(&command->control_fd);
	if (command->control_fd >= 0 && command->pid > 0)
		waitpid(command->pid, NULL, 0);
	close_guard(&command->signal_fd);
	free(command);
}

struct opa_error *command_start(struct command *command)
{
	// A successful exec closes the other end, and a failed one sends its errno.
	int errnum = 0;
	if (send(command->control_fd, "", 1, MSG_NOSIGNAL) != 1 ||
	    RETRY(read(command->control_fd, &errnum, sizeof(errnum))) != 0) {
		errno = errnum ?: errno;
		return error_system("cannot run %s", command->name);
	}
	close(take_fd(&command->control_fd));
	return NULL;
}

static void pass_on(struct command *command, const struct signalfd_siginfo *received)
{
	int number = (int)received->ssi_signo;
	bool from_terminal = number == SIGINT && received->ssi_code == SI_KERNEL;
	// A shell's background jobs ignore Ctrl-C, which is then meant for someone else.
	if (from_terminal && command->ignores_interrupt)
		return;

	bool repeated = command->interruptions++ > 0;
	if (number == SIGINT && (repeated || command->ignores_interrupt))
		kill(command->pid, SIGTERM);
	else if (!from_terminal) // The terminal has told the command itself.
		kill(command->pid, number);
}

void command_take_signals(struct command *command)
{
	struct signalfd_siginfo received;
	while (!command->ended &&
	       read(command->signal_fd, &received, sizeof(received)) == sizeof(received)) {
		int status;
		if (received.ssi_signo != SIGCHLD) {
			pass_on(command, &received);
		} else if (waitpid(command->pid, &status, WNOHANG) == command->pid) {
			command->ended = true;
			command->exit_status = WIFSIGNALED(status)
						       ? SIGNALLED_STATUS + WTERMSIG(status)
						       : WEXITSTATUS(status);
		}
	}
}

void command_wait(struct command *command)
{
	for (command_take_signals(command); !command->ended; command_take_signals(command))
		poll(&(struct pollfd){ .fd = command->signal_fd, .events = POLLIN }, 1, -1);
}
