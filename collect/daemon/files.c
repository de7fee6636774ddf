#include "collect/daemon/files.h"

#include "common/arena.h"
#include "common/path.h"
#include "format/model.h"
#include "format/session.h"

#include <dirent.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <sys/stat.h>
#include <time.h>

#define ROTATED "rotated"
#define ROTATED_PATTERN "????????T??????.???Z.opa"

struct opa_error *files_saved_path(const char *folder, const char *name, char **ret)
{
	if (!*name || *name == '.' || strchr(name, '/'))
		return error_new(OPA_ERROR_USAGE, "'%s' is no name for a session", name);
	AUTO(arena_deinit) struct arena arena = { 0 };
	struct opa_bytes file;
	TRY(arena_format(&arena, &file, "%s.opa", name));
	TRY(path_join(folder, file.data, ret));
	struct stat status;
	if (lstat(*ret, &status) == 0 || bytes_are(file, SESSION_CURRENT))
		return error_new(OPA_ERROR_USAGE, "there is a session called '%s' already", name);
	return NULL;
}

struct opa_error *files_set_aside(const char *folder, const char *keep_as)
{
	AUTO_FREE char *current = NULL;
	TRY(path_join(folder, SESSION_CURRENT, &current));
	AUTO_CLOSE int fd = open(current, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	if (fd < 0)
		return errno == ENOENT && !keep_as ? NULL : error_system("cannot open %s", current);
	TRY(opa_lock(fd, current));
	if (keep_as ? rename(current, keep_as) : unlink(current))
		return error_system("cannot %s %s", keep_as ? "rename" : "remove", current);
	return NULL;
}

struct opa_error *files_rotated_path(const char *folder, char **ret)
{
	AUTO_FREE char *rotated = NULL;
	TRY(path_join(folder, ROTATED, &rotated));
	if (mkdir(rotated, S_IRWXU) != 0 && errno != EEXIST)
		return error_system("cannot create %s", rotated);

	// A clock that was set back can come to the same name again.
	do {
		struct timespec now;
		struct tm parts;
		char name[64];
		clock_gettime(CLOCK_REALTIME, &now);
		size_t size = strftime(name, sizeof(name), "%Y%m%dT%H%M%S",
				       gmtime_r(&now.tv_sec, &parts));
		snprintf(name + size, sizeof(name) - size, ".%03ldZ.opa", now.tv_nsec / 1000000);
		free(TAKE(*ret));
		TRY(path_join(rotated, name, ret));
	} while (access(*ret, F_OK) == 0);
	return NULL;
}

static int is_rotated(const struct dirent *entry)
{
	return fnmatch(ROTATED_PATTERN, entry->d_name, 0) == 0;
}

struct opa_error *files_prune(const char *folder, uint64_t bytes)
{
	AUTO_FREE char *rotated = NULL;
	AUTO_FREE struct dirent **entries = NULL;
	TRY(path_join(folder, ROTATED, &rotated));
	AUTO_CLOSE int fd = open(rotated, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	int count = fd < 0 ? -1 : scandir(rotated, &entries, is_rotated, alphasort);
	if (count < 0)
		return errno == ENOENT ? NULL : error_system("cannot list %s", rotated);

	struct opa_error *error = NULL;
	for (uint64_t total = 0; count-- > 0; free(entries[count])) {
		const char *name = entries[count]->d_name;
		struct stat status;
		total += fstatat(fd, name, &status, AT_SYMLINK_NOFOLLOW) ? 0
									 : (uint64_t)status.st_size;
		if (total > bytes && !error && unlinkat(fd, name, 0) != 0)
			error = error_system("cannot remove %s/%s", rotated, name);
	}
	return error;
}
