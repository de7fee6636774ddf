#include "import/oprofile/session.h"

#include <dirent.h>
#include <fcntl.h>
#include <fts.h>
#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>

static const char *const tops[] = { "{kern}", "{root}" };

static bool has_folder(const char *path, const char *name)
{
	AUTO_CLOSE int fd = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
	struct stat status;
	return fd >= 0 && fstatat(fd, name, &status, 0) == 0 && S_ISDIR(status.st_mode);
}

static bool holds_samples(const char *path)
{
	return has_folder(path, tops[0]) || has_folder(path, tops[1]) ||
	       (has_folder(path, "stats") && has_folder(path, "../../samples"));
}

/** Any folder may be called "samples", so it takes a sign that OProfile made this one. */
static bool holds_sessions(const char *path, const char *rest)
{
	char name[PATH_MAX];
	snprintf(name, sizeof(name), "%s%s/samples", path, rest);
	DIR *sessions = opendir(name);
	if (!sessions)
		return false;
	bool found = faccessat(dirfd(sessions), "../abi", F_OK, 0) == 0;
	for (const struct dirent *entry; !found && (entry = readdir(sessions));) {
		snprintf(name, sizeof(name), "%s%s/samples/%s", path, rest, entry->d_name);
		found = holds_samples(name);
	}
	closedir(sessions);
	return found;
}

bool oprofile_is_session(const char *path)
{
	return holds_samples(path) || holds_sessions(path, "") ||
	       holds_sessions(path, OPROFILE_SYSTEM_DIR);
}

void oprofile_session_deinit(struct oprofile_session *session)
{
	free(session->sample_files.items);
	free(session->jit_objects.items);
	free(session->strays.items);
	arena_deinit(&session->arena);
}

static struct opa_error *concatenate(struct oprofile_session *session, struct opa_bytes start,
				     const char *end, const char **ret)
{
	struct opa_bytes joined;
	TRY(arena_format(&session->arena, &joined, "%.*s%s", BYTES_FORMAT(start), end));
	*ret = joined.data;
	return NULL;
}

static struct opa_error *add_file(struct oprofile_session *session, const char *path,
				  size_t relative_start)
{
	struct session_file file = { 0 };
	TRY(concatenate(session, bytes_of(path), "", &file.path));
	file.relative = file.path + relative_start;
	session_file_vector *list = &session->strays;
	if (sample_name_parse(bytes_of(file.relative), &file.name))
		list = &session->sample_files;
	else if (bytes_end_with(bytes_of(path), ".jo"))
		list = &session->jit_objects;
	return vector_push(list, file);
}

static int compare_entries(const FTSENT **a, const FTSENT **b)
{
	return strcmp((*a)->fts_name, (*b)->fts_name);
}

static struct opa_error *list_top(struct oprofile_session *session, const char *top)
{
	struct opa_bytes path;
	TRY(arena_format(&session->arena, &path, "%s/%s", session->samples, top));
	FTS *walk = fts_open((char *[]){ (char *)path.data, NULL },
			     FTS_PHYSICAL | FTS_COMFOLLOW | FTS_NOCHDIR, compare_entries);
	if (!walk)
		return error_system("cannot read %s", path.data);
	struct opa_error *error = NULL;
	for (const FTSENT *entry; !error && (entry = fts_read(walk));) {
		struct stat status;
		errno = entry->fts_errno;
		if (errno)
			error = error_system("cannot read %s", entry->fts_path);
		else if (entry->fts_info == FTS_F ||
			 (entry->fts_info == FTS_SL &&
			  (stat(entry->fts_path, &status) != 0 || S_ISREG(status.st_mode))))
			error = add_file(session, entry->fts_path, strlen(session->samples) + 1);
	}
	fts_close(walk);
	return error;
}

static struct opa_error *list_one_file(struct oprofile_session *session, const char *path)
{
	AUTO_FREE char *whole = realpath(path, NULL);
	if (!whole)
		return error_system("cannot open %s", path);
	const char *kernel = strstr(whole, "/{kern}/"), *root = strstr(whole, "/{root}/");
	const char *top = !root || (kernel && kernel < root) ? kernel : root;
	if (top)
		TRY(add_file(session, whole, (size_t)(top + 1 - whole)));
	if (!top || !session->sample_files.count)
		return error_new(
			OPA_ERROR_UNSUPPORTED,
			"%s is an OProfile sample file, and only its path in a session says"
			" what it counts; name the session directory",
			path);
	TRY(concatenate(session, bytes_at(whole, (size_t)(top - whole)), "", &session->samples));
	return concatenate(session, bytes_of(session->samples), "/../..", &session->directory);
}

static struct opa_error *locate(struct oprofile_session *session, const char *path)
{
	struct opa_bytes named = bytes_of(path);
	while (named.size > 1 && bytes_end_with(named, "/"))
		named.size--;
	if (holds_samples(path)) {
		TRY(concatenate(session, named, "", &session->samples));
		return concatenate(session, named, "/../..", &session->directory);
	}
	bool is_tree = !holds_sessions(path, "");
	if (is_tree)
		TRY(concatenate(session, named, "", &session->tree));
	TRY(concatenate(session, named, is_tree ? OPROFILE_SYSTEM_DIR : "", &session->directory));
	TRY(concatenate(session, bytes_of(session->directory), "/samples/current",
			&session->samples));
	if (!has_folder(session->samples, "."))
		return error_new(OPA_ERROR_USAGE,
				 "%s has no current session; name one of the folders in %s/samples",
				 path, session->directory);
	return NULL;
}

struct opa_error *oprofile_session_list(const char *path, struct oprofile_session *ret)
{
	if (!has_folder(path, "."))
		return list_one_file(ret, path);
	TRY(locate(ret, path));
	for (size_t i = 0; i < ARRAY_SIZE(tops); i++)
		if (has_folder(ret->samples, tops[i]))
			TRY(list_top(ret, tops[i]));
	return NULL;
}
