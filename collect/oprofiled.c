/* oprofiled: records the whole system, under opcontrol's orders or as a service. */
#include "collect/daemon/control.h"
#include "collect/daemon/files.h"
#include "collect/daemon/settings.h"
#include "collect/recording.h"
#include "collect/signals.h"
#include "collect/source/running.h"
#include "config.h"
#include "track/clock.h"

#include <fcntl.h>
#include <poll.h>

struct daemon {
	struct daemon_settings settings;
	bool background;
	struct recording_options options;
	struct destination_options destination;
	struct rotation rotation;
	struct notices *notices;
	struct listener listener;
	int signal_fd;

	struct recording *recording; ///< NULL while it is not sampling.
	int64_t file_started;
	int last_connection; ///< That asked for the shutdown, and waits for it.
};

enum {
	OPTION_BACKGROUND = OPTION_LONG_ONLY
};

static const struct option_spec options[] = {
	{ OPTION_BACKGROUND, "background", NULL, "detach, and wait for opcontrol --start" },
	{ 0 },
};

static struct opa_error *take_option(void *context, int id, const char *value)
{
	((struct daemon *)context)->background = true;
	return NULL;
}

static const struct program oprofiled = {
	.name = "oprofiled",
	.usage = "[OPTION...]",
	.summary = "Record the whole system until stopped.\n"
		   "Settings default to those of opcontrol.",
	.examples = "  oprofiled -F 99 --callgraph=1 --rotate-time=3600 --disk-budget=500\n",
	.groups =
		(const struct option_group[]){
			{ daemon_options, daemon_take_option, offsetof(struct daemon, settings) },
			{ options, take_option, 0 },
			{ 0 },
		},
};

static void daemon_deinit(struct daemon *daemon)
{
	recording_destroy(daemon->recording);
	recording_options_deinit(&daemon->options);
	daemon_settings_deinit(&daemon->settings);
	listener_deinit(&daemon->listener);
	close_guard(&daemon->signal_fd);
	close_guard(&daemon->last_connection);
}

static struct opa_error *switch_file(struct daemon *daemon, const char *keep_as)
{
	daemon->file_started = clock_now(CLOCK_MONOTONIC);
	if (!daemon->recording)
		return files_set_aside(daemon->destination.session_dir, keep_as);
	struct opa_error *error = recording_switch_file(daemon->recording, keep_as);
	if (error)
		recording_destroy(TAKE(daemon->recording));
	return error;
}

static struct opa_error *rotate(struct daemon *daemon)
{
	const struct rotation *rotation = &daemon->rotation;
	AUTO_FREE char *path = NULL;
	TRY(files_rotated_path(daemon->destination.session_dir, &path));
	TRY(switch_file(daemon, path));
	// The rest of the budget is for the file that has just begun.
	return rotation->budget ? files_prune(daemon->destination.session_dir,
					      rotation->budget - rotation->file_size)
				: NULL;
}

static bool rotation_is_due(const struct daemon *daemon)
{
	const struct rotation *rotation = &daemon->rotation;
	return (rotation->file_size &&
		recording_file_size(daemon->recording) >= rotation->file_size) ||
	       (rotation->interval &&
		clock_now(CLOCK_MONOTONIC) - daemon->file_started >= rotation->interval);
}

static struct opa_error *start(struct daemon *daemon)
{
	if (daemon->recording)
		return NULL;
	AUTO(recording_guard) struct recording *recording = NULL;
	TRY(recording_create(&daemon->options, &daemon->destination, daemon->notices, &recording));
	TRY(recording_start(recording));
	daemon->recording = TAKE(recording);
	daemon->file_started = clock_now(CLOCK_MONOTONIC);
	return NULL;
}

static struct opa_error *stop(struct daemon *daemon)
{
	AUTO(recording_guard) struct recording *recording = TAKE(daemon->recording);
	return recording ? recording_finish(recording) : NULL;
}

static struct opa_error *obey(struct daemon *daemon, const struct request *request)
{
	AUTO_FREE char *path = NULL;
	switch (request->kind) {
	case REQUEST_START:
		return start(daemon);
	case REQUEST_STOP:
	case REQUEST_SHUTDOWN:
		return stop(daemon);
	case REQUEST_DUMP:
		return daemon->recording ? recording_flush(daemon->recording) : NULL;
	case REQUEST_SAVE:
		TRY(files_saved_path(daemon->destination.session_dir, request->name, &path));
		return switch_file(daemon, path);
	case REQUEST_RESET:
		return switch_file(daemon, NULL);
	default:
		return NULL;
	}
}

static void serve_request(struct daemon *daemon)
{
	struct request request;
	AUTO_CLOSE int connection = listener_accept(&daemon->listener, &request);
	if (connection < 0)
		return;
	AUTO_ERROR struct opa_error *error = obey(daemon, &request);
	struct reply reply = { .pid = getpid(), .sampling = daemon->recording };
	snprintf(reply.problem, sizeof(reply.problem), "%s", error ? error->message : "");
	control_reply(connection, &reply);
	if (request.kind == REQUEST_SHUTDOWN)
		daemon->last_connection = take_fd(&connection);
}

static struct opa_error *serve(struct daemon *daemon)
{
	const int fds[] = { daemon->signal_fd, daemon->listener.fd };
	while (daemon->last_connection < 0 && !signals_ask_for_end(daemon->signal_fd)) {
		if (daemon->recording)
			TRY(recording_step(daemon->recording, fds, ARRAY_SIZE(fds)));
		else
			poll((struct pollfd[]){ { fds[0], POLLIN, 0 }, { fds[1], POLLIN, 0 } }, 2,
			     -1);
		if (daemon->recording && rotation_is_due(daemon))
			TRY(rotate(daemon));
		serve_request(daemon);
		program_warn(&oprofiled, daemon->notices);
	}
	return stop(daemon);
}

/** The parent exits only now that the socket is there, so its caller can connect at once. */
static struct opa_error *detach(const struct daemon *daemon)
{
	int flags = O_WRONLY | O_CREAT | O_APPEND | O_NOFOLLOW | O_CLOEXEC;
	AUTO_CLOSE int log = openat(daemon->listener.lock_fd, "oprofiled.log", flags, ARCHIVE_MODE);
	pid_t child = log < 0 ? -1 : fork();
	if (child > 0)
		_exit(EXIT_SUCCESS);
	if (child < 0 || setsid() < 0 || chdir("/") != 0)
		return error_system("cannot detach, with a log in %s",
				    daemon->destination.session_dir);
	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
		dup2(log, fd);
	return NULL;
}

static struct opa_error *run(int argc, char **argv, struct notices *notices)
{
	AUTO(daemon_deinit)
	struct daemon daemon = {
		.options = recording_options_for("oprofiled " PACKAGE_VERSION),
		.destination.append = true,
		.notices = notices,
		.listener = { -1, -1 },
		.signal_fd = -1,
		.last_connection = -1,
	};
	struct operands operands;
	TRY(program_parse(&oprofiled, argc, argv, &daemon, &operands));
	if (!operands.items)
		return NULL;
	if (operands.count)
		return error_new(OPA_ERROR_USAGE, "it takes only options; see 'oprofiled --help'");
	TRY(daemon_settings_load(&daemon.settings));
	TRY(daemon_settings_apply(&daemon.settings, &daemon.options, &daemon.rotation));
	daemon.options.command = argv;
	daemon.destination.session_dir = daemon_setting(&daemon.settings, SETTING_SESSION_DIR);

	// Whoever waits for a pipe that it inherited would wait for as long as the daemon lives.
	TRY(running_close_descriptors(STDERR_FILENO));
	TRY(listener_init(&daemon.listener, daemon.destination.session_dir));
	if (daemon.background)
		TRY(detach(&daemon));
	TRY(signals_take_over(NULL, &daemon.signal_fd));
	if (!daemon.background)
		TRY(start(&daemon));
	return serve(&daemon);
}

int main(int argc, char **argv)
{
	return program_run(&oprofiled, run, argc, argv);
}
