#include "collect/destination.h"

#include "common/input.h"
#include "common/path.h"
#include "format/container.h"
#include "format/model.h"
#include "format/session.h"

#include <fcntl.h>
#include <inttypes.h>
#include <sys/stat.h>

static struct opa_error *use_session(struct destination *destination, const char *folder)
{
	if (mkdir(folder, FOLDER_MODE) == 0)
		destination->new_folder = folder;
	else if (errno != EEXIST)
		return error_system("cannot create the folder %s", folder);
	TRY(path_join(folder, SESSION_CURRENT, &destination->current));
	return path_join(folder, SESSION_PREVIOUS, &destination->previous);
}

static struct opa_error *open_to_append(struct destination *destination, const char *path,
					struct notices *notices)
{
	destination->name = path;
	TRY(output_check_link(path));
	destination->fd = open(path, O_RDWR | O_CLOEXEC | O_NOCTTY);
	if (destination->fd < 0)
		return error_system("cannot append to %s", path);
	uint64_t cut;
	TRY(opa_prepare_append(destination->fd, path, &cut));
	// It was compacted between the opening and the locking, so nobody would find what is added.
	if (file_has_no_name(destination->fd))
		return error_being_written(path);
	destination->appended_at = lseek(destination->fd, 0, SEEK_CUR);
	destination->file.start = (uint64_t)destination->appended_at;
	destination->is_named_file = true;
	return cut ? notices_warn(notices,
				  "%s ended in a torn block of %" PRIu64 " bytes, now removed",
				  path, cut)
		   : NULL;
}

/** A slip such as `operf -o program ./program` must not cost the file. */
static struct opa_error *check_replaceable(const char *path)
{
	struct stat status;
	if (output_is_standard(path) || stat(path, &status) != 0 || !S_ISREG(status.st_mode) ||
	    !status.st_size)
		return NULL;
	TRY(output_check_link(path));
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY | O_NONBLOCK);
	char start[BLOCK_MARKER_SIZE];
	ssize_t size = fd < 0 ? -1 : read(fd, start, sizeof(start));
	if (size < 0)
		return error_system("cannot tell whether %s is a profile archive, so it is kept",
				    path);
	if (bytes_equal(bytes_at(start, (size_t)size), bytes_at(BLOCK_MARKER, BLOCK_MARKER_SIZE)))
		return NULL;
	return error_new(
		OPA_ERROR_USAGE,
		"%s is not a profile archive, so it is kept; remove it, or choose another file",
		path);
}

static struct opa_error *open_afresh(struct destination *destination, const char *path)
{
	// A session's file is not replaced, but renamed.
	if (!destination->previous)
		TRY(check_replaceable(path));
	TRY(output_create(path, ARCHIVE_MODE, &destination->output));
	TRY(output_check_not_terminal(destination->output));
	destination->name = destination->output->name;
	destination->is_named_file = destination->output->path;
	destination->fd = fileno(destination->output->stream);
	return opa_lock(destination->fd, destination->name);
}

struct opa_error *destination_create(const struct destination_options *options,
				     struct notices *notices, struct destination **ret)
{
	AUTO(destination_guard) struct destination *destination = NULL;
	TRY(ALLOCATE(destination, 1));
	destination->fd = -1;
	destination->appended_at = -1;
	if (!options->path)
		TRY(use_session(destination, options->session_dir ?: SESSION_DIR));

	const char *path = options->path ?: destination->current;
	if (options->append && output_is_standard(path))
		return error_new(OPA_ERROR_USAGE,
				 "--append needs a file; with '-o -', use the shell's >> instead");
	if (options->append && access(path, F_OK) == 0)
		TRY(open_to_append(destination, path, notices));
	else
		TRY(open_afresh(destination, path));
	*ret = TAKE(destination);
	return NULL;
}

void destination_destroy(struct destination *destination)
{
	if (!destination)
		return;
	// Should this fail, readers find an unfinished segment with nothing in it.
	if (destination->appended_at >= 0)
		(void)!ftruncate(destination->fd, destination->appended_at);
	if (destination->output)
		output_destroy(destination->output);
	else
		close_guard(&destination->fd);
	if (destination->new_folder)
		rmdir(destination->new_folder);
	free(destination->current);
	free(destination->previous);
	free(destination);
}

struct opa_error *destination_publish(struct destination *destination)
{
	destination->appended_at = -1;
	destination->new_folder = NULL;
	if (!destination->output)
		return NULL;
	TRY(output_check_no_writer(destination->output));
	if (destination->previous && rename(destination->current, destination->previous) != 0 &&
	    errno != ENOENT)
		return error_system("cannot keep %s as %s", destination->current,
				    destination->previous);
	return output_publish(destination->output);
}

struct opa_error *destination_close(struct destination *destination)
{
	if (fstat(destination->fd, &destination->file.status) != 0)
		return error_system("cannot write to %s", destination->name);
	if (destination->output)
		return output_finish(destination->output);
	return close(take_fd(&destination->fd))
		       ? error_system("cannot write to %s", destination->name)
		       : NULL;
}
