#include "import/importer.h"

#include "common/path.h"
#include "format/session.h"
#include "import/lookalikes.h"

#include <fcntl.h>
#include <sys/param.h>
#include <sys/stat.h>

/** The first that recognises an input reads it, so formats with weak signs come last. */
static const struct importer *const importers[] = {
	&archive_importer, &perf_importer,  &oprofile_importer,
	&gmon_importer,	   &pprof_importer, &folded_importer,
};

const char *import_name(const char *path)
{
	return !path ? SESSION_DIR : strcmp(path, "-") ? path : "standard input";
}

struct opa_error *import_no_samples(const char *path)
{
	return error_new(
		OPA_ERROR_USAGE,
		"%s holds no samples: the program probably ended too soon, or spent its time"
		" waiting, or never caused the event; record for longer, or more often",
		import_name(path));
}

struct opa_error *import_resolve(const char *path, char **ret)
{
	AUTO_FREE char *current = NULL;
	TRY(path_join(path ?: SESSION_DIR, SESSION_CURRENT, &current));
	bool is_session = access(current, F_OK) == 0;
	if (!path && !is_session && access(SESSION_DIR, F_OK) != 0)
		return error_new(OPA_ERROR_USAGE,
				 "no profile was named, and there is no %s; record one with operf",
				 current);
	*ret = is_session ? TAKE(current) : strdup(path ?: SESSION_DIR);
	return *ret ? NULL : error_no_memory();
}

struct opa_error *import_directory_is_profile(const char *path, bool *ret)
{
	// A session whose last recording failed must not pass off the one before as current.
	AUTO_FREE char *current = NULL, *previous = NULL;
	TRY(path_join(path, SESSION_CURRENT, &current));
	TRY(path_join(path, SESSION_PREVIOUS, &previous));
	*ret = access(current, F_OK) == 0 || access(previous, F_OK) == 0;
	struct import_source source = { .path = path, .name = path };
	for (size_t i = 0; !*ret && i < ARRAY_SIZE(importers); i++)
		*ret = importers[i]->recognises(&source);
	return NULL;
}

struct opa_error *import_path(const char *path, const struct import_target *target,
			      const struct importer **ret)
{
	AUTO_FREE char *resolved = NULL;
	TRY(import_resolve(path, &resolved));
	bool is_standard = strcmp(resolved, "-") == 0;
	struct import_source source = {
		.path = is_standard ? NULL : resolved,
		.name = import_name(resolved),
	};
	AUTO_CLOSE int fd = is_standard ? dup(STDIN_FILENO) : open(resolved, O_RDONLY | O_CLOEXEC);
	struct stat status;
	if (fd < 0 || fstat(fd, &status) != 0)
		return error_system("cannot open %s", source.name);

	progress_reading(target->notices->progress, fd);
	AUTO(input_deinit) struct input input = input_from(fd, source.name);
	if (!S_ISDIR(status.st_mode)) {
		source.input = &input;
		TRY(input_peek(&input, IMPORT_PROBE_SIZE, &source.start));
		source.start.size = MIN(source.start.size, (size_t)IMPORT_PROBE_SIZE);
	}
	for (size_t i = 0; i < ARRAY_SIZE(importers); i++) {
		if (!importers[i]->recognises(&source))
			continue;
		if (ret)
			*ret = importers[i];
		return importers[i]->read(&source, target);
	}
	return explain_unknown_input(&source);
}
