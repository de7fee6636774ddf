/*
 * HotSpot's attach protocol. A JVM that gets a SIGQUIT while the file /tmp/.attach_pidN exists
 * starts to listen on the socket /tmp/.java_pidN, where it takes one command for each connection.
 */
#include "collect/jvm.h"

#include "collect/source/running.h"
#include "common/cursor.h"
#include "common/input.h"
#include "common/output.h"
#include "common/random.h"
#include "common/text.h"

#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>

enum {
	PAUSE_MS = 10,
	LISTENING_TIMEOUT_MS = 10000,
	ANSWER_TIMEOUT_SECONDS = 60,
};

struct attachment {
	uint32_t pid;
	struct file_owner owner;
	int temporary_folder;
	char_vector maps;
	struct arena arena;
};

static void attachment_deinit(struct attachment *attachment)
{
	close_guard(&attachment->temporary_folder);
	free(attachment->maps.items);
	arena_deinit(&attachment->arena);
}

static bool mentions(const char_vector *maps, const char *text)
{
	return memmem(maps->items, maps->count, text, strlen(text));
}

/** Gives -1 unless the JVM itself is listening. */
static int try_to_connect(const struct attachment *attachment)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	snprintf(address.sun_path, sizeof(address.sun_path), "/proc/self/fd/%d/.java_pid%u",
		 attachment->temporary_folder, attachment->owner.inner_pid);
	struct stat status;
	if (lstat(address.sun_path, &status) != 0 || !S_ISSOCK(status.st_mode))
		return -1;

	AUTO_CLOSE int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
	struct timeval timeout = { .tv_sec = ANSWER_TIMEOUT_SECONDS };
	struct ucred peer;
	if (fd < 0 || setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof(timeout)) != 0 ||
	    setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &timeout, sizeof(timeout)) != 0 ||
	    connect(fd, (const struct sockaddr *)&address, sizeof(address)) != 0 ||
	    getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){ sizeof(peer) }) != 0 ||
	    peer.pid != (pid_t)attachment->pid)
		return -1;
	return take_fd(&fd);
}

/** Whether the process catches SIGQUIT, and has the thread that a JVM passes it to. */
static struct opa_error *handles_quit(uint32_t pid, bool *ret)
{
	AUTO_FREE char_vector text = { 0 };
	AUTO_FREE u32_vector threads = { 0 };
	*ret = false;
	TRY(running_list(pid, &threads));
	for (size_t i = 0; i < threads.count && !*ret; i++) {
		TRY(running_read(threads.items[i], "comm", &text));
		*ret = bytes_start_with(bytes_in(&text), "Signal Dispatch");
	}
	// Some architectures list more than 64 signals, and the low ones come last.
	TRY(running_read(pid, "status", &text));
	struct opa_bytes caught = running_status_value(bytes_in(&text), "SigCgt");
	uint64_t lowest = 0;
	if (caught.size)
		parse_number(bytes_at(caught.data + caught.size - 1, 1), 16, &lowest);
	*ret &= lowest >> (SIGQUIT - 1) & 1;
	return NULL;
}

static struct opa_error *check_safe_to_signal(const struct attachment *attachment)
{
	bool is_disabled, is_ready = false;
	TRY(jvm_has_flag(attachment->pid, "DisableAttachMechanism", &is_disabled));
	if (is_disabled)
		return error_new(OPA_ERROR_UNSUPPORTED, "it has -XX:+DisableAttachMechanism");
	if (mentions(&attachment->maps, "/libj9vm"))
		return error_new(OPA_ERROR_UNSUPPORTED, "it is not a HotSpot JVM");
	// Another program that has a JVM within it may have its own use for the signal.
	if (!mentions(&attachment->maps, "/libjli.so"))
		return error_new(
			OPA_ERROR_UNSUPPORTED,
			"it was not started by 'java', so a SIGQUIT might end it; start it with"
			" -XX:+StartAttachListener");
	TRY(handles_quit(attachment->pid, &is_ready));
	return is_ready
		       ? NULL
		       : error_new(
				 OPA_ERROR_UNSUPPORTED,
				 "it does not handle SIGQUIT, and would die of it; if it is still starting,"
				 " try again");
}

/** Gives -1 on failure. Older JVMs heed only files of their own user's. */
static int create_file(const struct attachment *attachment, const char *name)
{
	AUTO_CLOSE int fd = openat(attachment->temporary_folder, name,
				   O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0400);
	if (fd >= 0 && fchown(fd, attachment->owner.user, (gid_t)-1) != 0) {
		unlinkat(attachment->temporary_folder, name, 0);
		errno = EPERM;
		return -1;
	}
	return take_fd(&fd);
}

static struct opa_error *connect_to_jvm(struct attachment *attachment, int *ret)
{
	*ret = try_to_connect(attachment);
	if (*ret >= 0)
		return NULL;
	TRY(check_safe_to_signal(attachment));
	struct opa_bytes name;
	TRY(arena_format(&attachment->arena, &name, ".attach_pid%u", attachment->owner.inner_pid));
	AUTO_CLOSE int request = create_file(attachment, name.data);
	if (request < 0 && errno != EEXIST)
		return error_system("cannot create /tmp/%s", name.data);

	bool was_signalled = kill((pid_t)attachment->pid, SIGQUIT) == 0;
	for (int waited = 0; was_signalled && *ret < 0 && waited < LISTENING_TIMEOUT_MS;
	     waited += PAUSE_MS) {
		usleep(PAUSE_MS * 1000);
		*ret = try_to_connect(attachment);
	}
	unlinkat(attachment->temporary_folder, name.data, 0);
	return *ret >= 0 ? NULL : error_new(OPA_ERROR_UNSUPPORTED, "it does not answer");
}

/** *refusal is what the JVM said, or empty if it loaded the agent. */
static struct opa_error *ask_to_load(struct attachment *attachment, const char *agent,
				     struct opa_bytes *refusal)
{
	AUTO_CLOSE int fd = -1;
	TRY(connect_to_jvm(attachment, &fd));
	bool is_dense;
	TRY(jvm_has_flag(attachment->pid, "DebugNonSafepoints", &is_dense));
	// The protocol's version, the command, and its arguments: "true" means an absolute path.
	const char *const words[] = { "1", "load", agent, "true",
				      is_dense ? "operf,dense" : "operf" };
	for (size_t i = 0; i < ARRAY_SIZE(words); i++)
		if (send(fd, words[i], strlen(words[i]) + 1, MSG_NOSIGNAL) < 0)
			return error_system("it refuses this user");

	AUTO(input_deinit) struct input input = input_from(fd, "its answer");
	struct opa_bytes answer;
	TRY(input_peek(&input, BUFSIZ, &answer));
	struct cursor lines = cursor_over(answer, false);
	bool is_done = bytes_are(cursor_until(&lines, '\n'), "0");
	struct opa_bytes result = cursor_until(&lines, '\n');
	if (is_done && (bytes_are(result, "return code: 0") || bytes_are(result, "0")))
		result.size = 0;
	else if (!result.size)
		result = bytes_of("no reason");
	return arena_copy(&attachment->arena, result, refusal);
}

/** For a JVM that cannot read the agent where it is: another user's, or one in a container. */
static struct opa_error *load_copy(struct attachment *attachment, const char *agent,
				   struct opa_bytes *refusal)
{
	AUTO_FREE char_vector content = { 0 };
	uint64_t tag;
	struct opa_bytes path;
	TRY(read_whole_file(agent, &content));
	TRY(random_bytes(&tag, sizeof(tag)));
	TRY(arena_format(&attachment->arena, &path, "/tmp/%" PRIx64 "-" JVM_AGENT_NAME, tag));
	const char *name = bytes_base_name(path).data;
	AUTO_CLOSE int fd = create_file(attachment, name);
	if (fd < 0)
		return error_system("cannot create %s", path.data);
	struct opa_error *error = write_fully(fd, path.data, bytes_in(&content))
					  ?: ask_to_load(attachment, path.data, refusal);
	unlinkat(attachment->temporary_folder, name, 0);
	return error;
}

static struct opa_error *attach(struct attachment *attachment, const char *agent)
{
	bool is_running;
	TRY(running_file_owner(attachment->pid, &attachment->owner, &is_running));
	TRY(running_read(attachment->pid, "maps", &attachment->maps));
	attachment->temporary_folder =
		open(proc_path(attachment->pid, "root/tmp").text, O_PATH | O_DIRECTORY | O_CLOEXEC);
	if (!is_running || attachment->temporary_folder < 0)
		return error_system("cannot open its /tmp");

	// A dump that has been removed is listed with " (deleted)" after it.
	struct opa_bytes dump, refusal;
	TRY(arena_format(&attachment->arena, &dump, "/jit-%u.dump\n", attachment->owner.inner_pid));
	if (mentions(&attachment->maps, dump.data) && mentions(&attachment->maps, JVM_AGENT_NAME))
		return NULL;
	TRY(ask_to_load(attachment, agent, &refusal));
	if (refusal.size)
		TRY(load_copy(attachment, agent, &refusal));
	if (!refusal.size)
		return NULL;
	const char *reason;
	TRY(text_escape(&attachment->arena, refusal, "", &reason));
	return error_new(OPA_ERROR_UNSUPPORTED, "it refuses: %s", reason);
}

struct opa_error *jvm_attach(uint32_t pid, const char *agent)
{
	AUTO(attachment_deinit) struct attachment attachment = { pid, .temporary_folder = -1 };
	struct opa_error *error = attach(&attachment, agent);
	return error ? error_prefix(error, "cannot load the agent into the JVM of process %u", pid)
		     : NULL;
}
