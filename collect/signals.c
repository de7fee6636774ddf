#include "collect/signals.h"

#include <sys/signalfd.h>

bool signal_is_ignored(int number)
{
	struct sigaction action;
	return sigaction(number, NULL, &action) == 0 && action.sa_handler == SIG_IGN;
}

struct opa_error *signals_take_over(sigset_t *old_mask, int *ret)
{
	sigset_t signals;
	sigemptyset(&signals);
	sigaddset(&signals, SIGCHLD);
	sigaddset(&signals, SIGINT);
	sigaddset(&signals, SIGTERM);
	if (!signal_is_ignored(SIGHUP))
		sigaddset(&signals, SIGHUP);
	*ret = signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK);
	if (*ret < 0)
		return error_system("cannot watch for signals");

	sigaddset(&signals, SIGPIPE);
	sigaddset(&signals, SIGXFSZ);
	sigprocmask(SIG_BLOCK, &signals, old_mask);
	return NULL;
}

bool signals_ask_for_end(int signal_fd)
{
	bool asked = false;
	struct signalfd_siginfo received;
	while (read(signal_fd, &received, sizeof(received)) == sizeof(received))
		asked |= received.ssi_signo != SIGCHLD;
	return asked;
}
