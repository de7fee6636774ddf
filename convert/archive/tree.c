/* Writing a plan's files into a folder, as a root file system in miniature. */
#include "common/path.h"
#include "convert/archive/plan.h"
#include "format/session.h"

#include <fcntl.h>
#include <ftw.h>

#define ARCHIVE_IN_TREE SYSTEM_SESSION_DIR "/" SESSION_CURRENT

enum {
	COPY_SIZE = 1 << 16,
	OPEN_FOLDERS = 16,
};

static bool stays_inside(const char *path)
{
	long depth = 0;
	struct opa_bytes step = { 0 };
	for (struct cursor steps = cursor_over(bytes_of(path), false); steps.left && depth >= 0;) {
		step = cursor_until(&steps, '/');
		depth += bytes_are(step, "..") ? -1 : step.size && !bytes_are(step, ".");
	}
	return depth > 0 && !bytes_are(step, "..") && !bytes_are(step, ".");
}

static struct opa_error *copy_file(const char *from, const char *to)
{
	AUTO_CLOSE int fd = open(from, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	struct stat status;
	if (fd < 0 || fstat(fd, &status) != 0)
		return error_system("cannot open %s", from);
	if (!S_ISREG(status.st_mode))
		return error_new(OPA_ERROR_USAGE, "%s is not a plain file", from);
	TRY(output_check_not_input(to, from));
	AUTO(output_guard) struct output *output = NULL;
	TRY(output_create(to, status.st_mode & ACCESSPERMS, &output));

	AUTO(input_deinit) struct input input = input_from(fd, from);
	struct opa_bytes piece;
	do {
		TRY(input_peek(&input, COPY_SIZE, &piece));
		TRY(write_fully(fileno(output->stream), to, piece));
		input_consume(&input, piece.size);
	} while (piece.size);
	// OProfile's data knows its binaries by their times.
	if (futimens(fileno(output->stream),
		     (struct timespec[]){ status.st_atim, status.st_mtim }) != 0)
		return error_system("cannot set the time of %s", to);
	return output_finish(output);
}

static struct opa_error *fill(const struct plan *plan, struct rewrite *rewrite, const char *root)
{
	for (size_t i = 0; i < plan->files.count; i++) {
		const struct planned_file *file = &plan->files.items[i];
		if (!stays_inside(file->to)) {
			TRY(notices_warn(rewrite->notices,
					 "%s was left out: its path leads out of the archive",
					 file->to));
			continue;
		}
		AUTO_FREE char *path = NULL;
		TRY(output_place_within(root, bytes_of(file->to), &path));
		TRY(copy_file(file->from, path));
	}
	if (plan->sessions.count)
		return NULL;
	AUTO_FREE char *path = NULL;
	AUTO(output_guard) struct output *output = NULL;
	TRY(output_place_within(root, bytes_of(ARCHIVE_IN_TREE), &path));
	TRY(output_create(path, ARCHIVE_MODE, &output));
	return rewrite_write(rewrite, output);
}

static struct opa_error *refuse_leftover(const char *path)
{
	return error_new(
		OPA_ERROR_USAGE,
		"%s is left from another profile, and would be read as part of this one; name an empty folder",
		path);
}

static struct opa_error *check_folder(const struct plan *plan, const struct selection *inputs,
				      const char *root)
{
	AUTO(arena_deinit) struct arena scratch = { 0 };
	struct opa_bytes path;
	TRY(arena_format(&scratch, &path, "%s" ARCHIVE_IN_TREE, root));
	if (plan->sessions.count && access(path.data, F_OK) == 0)
		return refuse_leftover(path.data);
	for (size_t i = 0; i < inputs->paths.count; i++) {
		AUTO_FREE char *input = NULL;
		TRY(import_resolve(inputs->paths.items[i], &input));
		TRY(output_check_not_input(path.data, input));
	}

	AUTO_FREE char *leftover = NULL;
	TRY(plan_find_leftover(plan, root, &leftover));
	return leftover ? refuse_leftover(leftover) : NULL;
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *place)
{
	return remove(path);
}

struct opa_error *plan_write_tree(const struct plan *plan, const struct selection *inputs,
				  struct rewrite *rewrite, const char *folder)
{
	TRY(output_check_link(folder));
	struct stat status;
	if (stat(folder, &status) == 0) {
		if (!S_ISDIR(status.st_mode))
			return error_new(
				OPA_ERROR_USAGE,
				"%s is not a folder; for an archive in one file, end its name in .opa",
				folder);
		TRY(check_folder(plan, inputs, folder));
		return fill(plan, rewrite, folder);
	}

	struct opa_bytes name = bytes_of(folder), unfinished;
	while (bytes_end_with(name, "/"))
		name.size--;
	AUTO(arena_deinit) struct arena scratch = { 0 };
	TRY(arena_format(&scratch, &unfinished, "%.*s.unfinished-%d", BYTES_FORMAT(name),
			 getpid()));
	TRY(output_make_parents(unfinished.data));
	if (mkdir(unfinished.data, ACCESSPERMS) != 0)
		return error_system("cannot create %s", folder);
	struct opa_error *error = fill(plan, rewrite, unfinished.data);
	if (!error && rename(unfinished.data, folder) != 0)
		error = error_system("cannot create %s", folder);
	if (error)
		nftw(unfinished.data, remove_entry, OPEN_FOLDERS, FTW_DEPTH | FTW_PHYS);
	return error;
}
