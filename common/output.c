#include "common/output.h"

#include "common/cursor.h"
#include "common/input.h"
#include "common/path.h"
#include "common/random.h"
#include "common/vector.h"

#include <fcntl.h>
#include <libgen.h>
#include <stdio_ext.h>
#include <sys/xattr.h>

#define ACCESS_LIST "system.posix_acl_access"

static bool is_standard_stream(const char *path)
{
	return strcmp(path, "-") == 0;
}

// Renaming over what /dev/stdout leads to would take the file away from the shell.
bool output_is_standard(const char *path)
{
	return is_standard_stream(path) || strcmp(path, "/dev/stdout") == 0;
}

static bool same_file(const struct stat *a, const struct stat *b)
{
	return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

bool file_is_unchanged(const struct stat *now, const struct stat *before)
{
	return same_file(now, before) && now->st_size == before->st_size;
}

static struct opa_error *folder_of(const char *path, char **ret)
{
	AUTO_FREE char *copy = strdup(path);
	*ret = copy ? strdup(dirname(copy)) : NULL;
	return *ret ? NULL : error_no_memory();
}

static struct opa_error *choose_temporary_name(const struct output *output, char **ret)
{
	AUTO_FREE char *folder = NULL;
	TRY(folder_of(output->path, &folder));
	unsigned long long salt;
	TRY(random_bytes(&salt, sizeof(salt)));
	char name[sizeof(".oparchive-") + 2 * sizeof(salt)];
	snprintf(name, sizeof(name), ".oparchive-%016llx", salt);
	return path_join(folder, name, ret);
}

static struct opa_error *open_temporary(struct output *output, mode_t mode, int *ret)
{
	// A file with no name vanishes by itself, however the program dies. Naming it needs /proc.
	AUTO_FREE char *folder = NULL;
	TRY(folder_of(output->path, &folder));
	if (access("/proc/self/fd", X_OK) == 0) {
		*ret = open(folder, O_TMPFILE | O_WRONLY | O_CLOEXEC, mode);
		if (*ret >= 0)
			return NULL;
	}

	AUTO_FREE char *temporary = NULL;
	TRY(choose_temporary_name(output, &temporary));
	*ret = open(temporary, O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, mode);
	if (*ret < 0)
		return error_system("cannot create %s", output->name);
	output->temporary = TAKE(temporary);
	return NULL;
}

struct opa_error *temporary_file_create(int *ret)
{
	const char *folder = getenv("TMPDIR") ?: access("/tmp", W_OK) == 0 ? "/tmp" : ".";
	AUTO_FREE char *path = NULL;
	TRY(path_join(folder, ".oparchive-XXXXXX", &path));
	*ret = mkostemp(path, O_CLOEXEC);
	if (*ret < 0 || unlink(path) != 0)
		return error_system(
			"cannot create a temporary file in %s (TMPDIR can name another folder)",
			folder);
	return NULL;
}

struct opa_error *output_check_link(const char *path)
{
	AUTO_FREE char *start = strdup(path);
	if (!start)
		return error_no_memory();
	for (char *end = start + strlen(start); end; end = strrchr(start, '/')) {
		struct stat link;
		*end = '\0';
		if (lstat(start, &link) == 0 && S_ISLNK(link.st_mode) && link.st_uid != geteuid() &&
		    link.st_uid != 0)
			return error_new(
				OPA_ERROR_USAGE,
				"%s is a link made by another user; name its target instead",
				start);
	}
	return NULL;
}

static struct opa_error *open_target(struct output *output, const char *path, mode_t mode, int *ret)
{
	TRY(output_check_link(path));
	struct stat target;
	bool exists = stat(path, &target) == 0;
	if (output_is_standard(path))
		*ret = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
	else if (exists && !S_ISREG(target.st_mode))
		*ret = open(path, O_WRONLY | O_CLOEXEC | O_NOCTTY);
	else if ((output->path = exists ? realpath(path, NULL) : strdup(path)))
		return open_temporary(output, exists ? mode & target.st_mode : mode, ret);
	return *ret < 0 ? error_system("cannot write to %s", output->name) : NULL;
}

struct opa_error *output_check_no_writer(const struct output *output)
{
	AUTO_CLOSE int fd =
		output->path ? open(output->path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY)
			     : -1;
	return file_has_writer(fd) ? error_being_written(output->name) : NULL;
}

static struct opa_error *open_output(const char *path, mode_t mode, struct output **ret)
{
	if (!*path)
		return error_new(OPA_ERROR_USAGE, "the name of the output is empty");
	AUTO(output_guard) struct output *output = NULL;
	TRY(ALLOCATE(output, 1));
	output->name = is_standard_stream(path) ? "standard output" : path;

	AUTO_CLOSE int fd = -1;
	TRY(open_target(output, path, mode, &fd));
	output->stream = fdopen(fd, "w");
	if (!output->stream)
		return error_system("cannot write to %s", output->name);
	// Once a program has had a second thread, each call would take a lock.
	__fsetlocking(output->stream, FSETLOCKING_BYCALLER);
	take_fd(&fd);
	*ret = TAKE(output);
	return NULL;
}

struct opa_error *output_create(const char *path, mode_t mode, struct output **ret)
{
	AUTO(output_guard) struct output *output = NULL;
	TRY(open_output(path, mode, &output));
	TRY(output_check_no_writer(output));
	*ret = TAKE(output);
	return NULL;
}

/** Without the list, the mode's bits for the group would give more than they did. */
static bool copy_access_list(int from, int to)
{
	char list[4096];
	ssize_t size = fgetxattr(from, ACCESS_LIST, list, sizeof(list));
	if (size >= 0)
		return fsetxattr(to, ACCESS_LIST, list, (size_t)size, 0) == 0;
	// The folder may have given the new file one.
	return errno == ENOTSUP ||
	       (errno == ENODATA && (fremovexattr(to, ACCESS_LIST) == 0 || errno == ENODATA));
}

struct opa_error *output_create_successor(const char *path, int old_fd, struct output **ret)
{
	AUTO(output_guard) struct output *output = NULL;
	TRY(open_output(path, S_IRUSR | S_IWUSR, &output));
	int fd = fileno(output->stream);
	struct stat old;
	if (fstat(old_fd, &old) != 0 || fchown(fd, old.st_uid, old.st_gid) != 0 ||
	    !copy_access_list(old_fd, fd) ||
	    fchmod(fd, old.st_mode & (S_IRWXU | S_IRWXG | S_IRWXO)) != 0)
		return error_system("cannot keep the owner and permissions of %s", path);
	*ret = TAKE(output);
	return NULL;
}

void output_destroy(struct output *output)
{
	if (!output)
		return;
	if (output->stream)
		fclose(output->stream);
	if (output->temporary && !output->published)
		unlink(output->temporary);
	free(output->temporary);
	free(output->path);
	free(output);
}

sigset_t interrupts_hold(bool wanted)
{
	sigset_t interrupts, before;
	sigemptyset(&interrupts);
	sigaddset(&interrupts, SIGINT);
	sigaddset(&interrupts, SIGTERM);
	sigaddset(&interrupts, SIGHUP);
	pthread_sigmask(SIG_BLOCK, wanted ? &interrupts : NULL, &before);
	return before;
}

void interrupts_release(const sigset_t *before)
{
	pthread_sigmask(SIG_SETMASK, before, NULL);
}

static struct opa_error *give_name(struct output *output)
{
	AUTO(interrupts_release) sigset_t before = interrupts_hold(true);
	if (!output->temporary) {
		// Only rename() replaces a file atomically, and it needs a name to start from.
		AUTO_FREE char *temporary = NULL;
		TRY(choose_temporary_name(output, &temporary));
		char handle[sizeof("/proc/self/fd/") + 11];
		snprintf(handle, sizeof(handle), "/proc/self/fd/%d", fileno(output->stream));
		if (linkat(AT_FDCWD, handle, AT_FDCWD, temporary, AT_SYMLINK_FOLLOW) != 0)
			return error_system("cannot create %s", output->name);
		output->temporary = TAKE(temporary);
	}
	if (rename(output->temporary, output->path) != 0)
		return error_system("cannot create %s", output->name);
	output->published = true;
	return NULL;
}

struct opa_error *output_publish(struct output *output)
{
	if (!output->path || output->published)
		return NULL;
	TRY(output_check_no_writer(output));
	return give_name(output);
}

struct opa_error *output_succeed(struct output *output, const struct stat *old, bool *has_replaced)
{
	if (fsync(fileno(output->stream)) != 0)
		return error_system("cannot write to %s", output->name);
	struct stat now;
	*has_replaced =
		output->path && stat(output->path, &now) == 0 && file_is_unchanged(&now, old);
	return *has_replaced ? give_name(output) : NULL;
}

struct opa_error *output_finish(struct output *output)
{
	if (fflush(output->stream) != 0 || ferror(output->stream))
		return error_system("cannot write to %s", output->name);
	// Some file systems report a full disk only on close, which must come before the rename.
	int copy = dup(fileno(output->stream));
	if (copy < 0 || close(copy) != 0)
		return error_system("cannot write to %s", output->name);
	TRY(output_publish(output));
	return fclose(TAKE(output->stream)) ? error_system("cannot write to %s", output->name)
					    : NULL;
}

/** Within the first @p trusted bytes, which the user named, links are followed. */
static struct opa_error *make_way(char *path, size_t trusted)
{
	for (char *end = path; end;) {
		end = strchr(end + 1, '/');
		if (end)
			*end = '\0';
		struct stat status;
		if (end && stat(path, &status) != 0 && mkdir(path, FOLDER_MODE) != 0 &&
		    errno != EEXIST)
			return error_system("cannot create %s", path);
		if (strlen(path) > trusted && lstat(path, &status) == 0 &&
		    (status.st_mode & S_IFMT) != (end ? S_IFDIR : S_IFREG))
			return error_new(OPA_ERROR_USAGE, "%s is in the way: it is not a plain %s",
					 path, end ? "folder" : "file");
		if (end)
			*end = '/';
	}
	return NULL;
}

struct opa_error *output_make_parents(const char *path)
{
	AUTO_FREE char *copy = strdup(path);
	if (!copy)
		return error_no_memory();
	for (size_t size = strlen(copy); size > 1 && copy[size - 1] == '/';)
		copy[--size] = '\0';
	return *copy ? make_way(copy, SIZE_MAX) : NULL;
}

struct opa_error *output_place_within(const char *root, struct opa_bytes path, char **ret)
{
	AUTO_FREE char_vector place = { 0 };
	TRY(vector_append(&place, root, strlen(root)));
	path.size = strnlen(path.data, path.size);
	size_t depth = 0;
	for (struct cursor parts = cursor_over(path, false); parts.left;) {
		struct opa_bytes part = cursor_until(&parts, '/');
		if (!part.size || bytes_are(part, "."))
			continue;
		if (bytes_are(part, "..") && !depth)
			part = bytes_of("__");
		else
			depth = bytes_are(part, "..") ? depth - 1 : depth + 1;
		TRY(vector_push(&place, '/'));
		TRY(vector_append(&place, part.data, part.size));
	}
	if (place.count == strlen(root))
		TRY(vector_append(&place, "/_", 2));
	TRY(vector_push(&place, '\0'));
	TRY(make_way(place.items, strlen(root)));
	*ret = TAKE(place.items);
	return NULL;
}

static bool stat_regular(const char *path, int standard_fd, struct stat *ret)
{
	int status = is_standard_stream(path) ? fstat(standard_fd, ret) : stat(path, ret);
	return status == 0 && S_ISREG(ret->st_mode);
}

struct opa_error *output_check_not_input(const char *path, const char *input_path)
{
	struct stat target, source;
	if (stat_regular(path, STDOUT_FILENO, &target) &&
	    stat_regular(input_path, STDIN_FILENO, &source) && same_file(&target, &source))
		return error_new(OPA_ERROR_USAGE,
				 "%s is also an input, and would be lost; choose another output",
				 path);
	return NULL;
}

struct opa_error *output_check_not_terminal(const struct output *output)
{
	if (isatty(fileno(output->stream)))
		return error_new(
			OPA_ERROR_USAGE,
			"%s is a terminal, and the data is binary; redirect it or name a file",
			output->name);
	return NULL;
}

struct opa_error *write_fully(int fd, const char *name, struct opa_bytes bytes)
{
	while (bytes.size) {
		ssize_t written = RETRY(write(fd, bytes.data, bytes.size));
		if (written < 0)
			return error_system("cannot write to %s", name);
		bytes = bytes_at(bytes.data + written, bytes.size - (size_t)written);
	}
	return NULL;
}
