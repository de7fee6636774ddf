#include "collect/daemon/control.h"

#include "common/output.h"

#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>

#define SOCKET_NAME "control"

enum {
	REQUEST_TIMEOUT_MS = 1000,
	WAITING_CONNECTIONS = 8,
};

/** Through the folder's descriptor, since an address has room for only a short path. */
static struct sockaddr_un address_in(int folder_fd)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	snprintf(address.sun_path, sizeof(address.sun_path), "/proc/self/fd/%d/" SOCKET_NAME,
		 folder_fd);
	return address;
}

struct opa_error *listener_init(struct listener *listener, const char *folder)
{
	struct stat status;
	*listener = (struct listener){ -1, -1 };
	TRY(output_check_link(folder));
	TRY(output_make_parents(folder));
	mkdir(folder, S_IRWXU);
	AUTO_CLOSE int folder_fd = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (folder_fd < 0 || fstat(folder_fd, &status) != 0)
		return error_system("cannot use %s as the session folder", folder);
	if (status.st_uid != geteuid() || status.st_mode & (S_IWGRP | S_IWOTH))
		return error_new(OPA_ERROR_USAGE,
				 "other users can write to %s; choose a session folder of your own",
				 folder);
	if (flock(folder_fd, LOCK_EX | LOCK_NB) != 0)
		return error_new(OPA_ERROR_USAGE, "%s has a daemon already", folder);
	listener->lock_fd = take_fd(&folder_fd);

	struct sockaddr_un address = address_in(listener->lock_fd);
	unlink(address.sun_path);
	listener->fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
	if (listener->fd < 0 ||
	    bind(listener->fd, (struct sockaddr *)&address, sizeof(address)) != 0 ||
	    chmod(address.sun_path, S_IRUSR | S_IWUSR) != 0 ||
	    listen(listener->fd, WAITING_CONNECTIONS) != 0)
		return error_system("cannot listen on %s/" SOCKET_NAME, folder);
	return NULL;
}

void listener_deinit(struct listener *listener)
{
	if (listener->lock_fd >= 0)
		unlinkat(listener->lock_fd, SOCKET_NAME, 0);
	close_guard(&listener->fd);
	close_guard(&listener->lock_fd);
}

static bool peer_is_us(int connection)
{
	struct ucred peer;
	socklen_t size = sizeof(peer);
	return getsockopt(connection, SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0 &&
	       peer.uid == geteuid();
}

int listener_accept(const struct listener *listener, struct request *ret)
{
	AUTO_CLOSE int connection = accept4(listener->fd, NULL, NULL, SOCK_CLOEXEC);
	if (connection < 0 || !peer_is_us(connection) ||
	    poll(&(struct pollfd){ connection, POLLIN, 0 }, 1, REQUEST_TIMEOUT_MS) != 1 ||
	    recv(connection, ret, sizeof(*ret), MSG_DONTWAIT) != sizeof(*ret))
		return -1;
	ret->name[sizeof(ret->name) - 1] = '\0';
	return take_fd(&connection);
}

void control_reply(int connection, const struct reply *reply)
{
	send(connection, reply, sizeof(*reply), MSG_NOSIGNAL | MSG_DONTWAIT);
}

struct opa_error *control_ask(const char *folder, const struct request *request, struct reply *ret)
{
	*ret = (struct reply){ 0 };
	AUTO_CLOSE int folder_fd = open(folder, O_PATH | O_DIRECTORY | O_CLOEXEC);
	AUTO_CLOSE int connection =
		folder_fd < 0 ? -1 : socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
	struct sockaddr_un address = address_in(folder_fd);
	if (connection < 0 ||
	    connect(connection, (struct sockaddr *)&address, sizeof(address)) != 0)
		return errno == ENOENT || errno == ECONNREFUSED
			       ? NULL
			       : error_system(
					 "cannot reach the daemon in %s, which only its owner controls",
					 folder);
	if (!peer_is_us(connection))
		return error_new(OPA_ERROR_USAGE, "the daemon in %s is another user's", folder);
	if (send(connection, request, sizeof(*request), MSG_NOSIGNAL) < 0 ||
	    recv(connection, ret, sizeof(*ret), 0) != sizeof(*ret))
		return error_new(OPA_ERROR_SYSTEM, "the daemon did not answer; see its log in %s",
				 folder);

	// It closes the connection when it is done, which after a shutdown is when it has gone.
	recv(connection, &(char){ 0 }, 1, 0);
	ret->problem[sizeof(ret->problem) - 1] = '\0';
	return *ret->problem ? error_new(OPA_ERROR_USAGE, "%s", ret->problem) : NULL;
}
