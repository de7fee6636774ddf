/* One writer to a file, and appending to one. */
/* Claiming a file for a recording. */
#include "common/output.h"
#include "format/scanner.h"

#include <sys/file.h>

enum {
	LOCK_ATTEMPTS = 20,
	LOCK_PAUSE_MICROSECONDS = 5000,
};

struct opa_error *opa_lock(int fd, const char *name)
{
	if (!file_is_regular(fd))
		return NULL;
	// A reader holds the lock for an instant to look for writers, so one refusal proves
	// nothing.
	for (int attempt = 0; attempt < LOCK_ATTEMPTS; attempt++) {
		// A file system without locks is no reason to refuse a recording. But a writer
		// that was waited for may have put another file in the place of this one.
		if (flock(fd, LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK)
			return attempt && file_has_no_name(fd) ? error_being_written(name) : NULL;
		usleep(LOCK_PAUSE_MICROSECONDS);
	}
	return error_being_written(name);
}

struct opa_error *opa_prepare_append(int fd, const char *name, uint64_t *ret)
{
	if (!file_is_regular(fd) || lseek(fd, 0, SEEK_SET) < 0)
		return error_new(OPA_ERROR_USAGE, "cannot append to %s: it is not a regular file",
				 name);
	TRY(opa_lock(fd, name));

	AUTO(input_deinit) struct input input = input_from(fd, name);
	struct opa_bytes start;
	TRY(input_peek(&input, BLOCK_MARKER_SIZE, &start));
	if (start.size && !block_marker_starts(start))
		return error_new(OPA_ERROR_UNSUPPORTED,
				 "cannot append to %s: it is not a profile archive", name);

	struct scanner scanner = { .input = &input };
	for (bool found = true; found;)
		TRY(scanner_next(&scanner, &found));

	// Other damage is left where it is: readers step over it, and its owner may yet mend it.
	off_t end = (off_t)(input.offset - scanner.torn_size);
	if ((scanner.torn_size && ftruncate(fd, end) != 0) || lseek(fd, end, SEEK_SET) < 0)
		return error_system("cannot append to %s", name);
	*ret = scanner.torn_size;
	return NULL;
}
