/* How opcontrol talks to oprofiled: one request and one reply, on a socket in the session folder.
 */
#ifndef COLLECT_DAEMON_CONTROL_H
#define COLLECT_DAEMON_CONTROL_H

#include "common/error.h"

#include <limits.h>
#include <sys/types.h>

enum request_kind {
	REQUEST_NONE,
	REQUEST_STATUS,
	REQUEST_START,
	REQUEST_STOP,
	REQUEST_DUMP,
	REQUEST_RESET,
	REQUEST_SAVE,
	REQUEST_SHUTDOWN,
};

struct request {
	enum request_kind kind;
	char name[NAME_MAX]; ///< To save under.
};

struct reply {
	pid_t pid; ///< 0 if there is no daemon.
	bool sampling;
	char problem[1024]; ///< Empty on success.
};

struct listener {
	int lock_fd; ///< The session folder, locked for as long as the daemon lives.
	int fd;
};

/** Creates the folder if need be. Fails if it has a daemon, or if other users may write to it. */
struct opa_error *listener_init(struct listener *listener, const char *folder);
void listener_deinit(struct listener *listener);

/** Gives a connection to send the reply on, or -1 if no request of this user's is waiting. */
int listener_accept(const struct listener *listener, struct request *ret);

void control_reply(int connection, const struct reply *reply);

/** Returns once the daemon has done it. A problem that it reports becomes the error. */
struct opa_error *control_ask(const char *folder, const struct request *request, struct reply *ret);

#endif
