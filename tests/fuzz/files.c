/* The files of one trial. */
#include "common/output.h"
#include "tests/fuzz/target.h"
#include "track/this_machine.h"

#include <fcntl.h>
#include <ftw.h>

#define BEFORE_NAME "==> "
#define AFTER_NAME " <==\n"

enum {
	MAX_PATH_SIZE = 300,
	OPEN_FOLDERS = 16,
};

/** Hides this machine's kallsyms, which would take a hundred times as long as the trial. */
int access(const char *name, int type)
{
	return faccessat(AT_FDCWD, strcmp(name, KALLSYMS) ? name : "", type, 0);
}

void put_file(const char *path, struct opa_bytes content)
{
	AUTO_CLOSE int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
	// A listing may name one path as a folder and as a file.
	if (fd >= 0)
		OK(write_fully(fd, path, content));
}

static struct opa_bytes take_before(struct cursor *listing, const char *mark)
{
	const char *found = memmem(listing->next, listing->left, mark, strlen(mark));
	struct opa_bytes taken =
		cursor_bytes(listing, found ? (size_t)(found - listing->next) : listing->left);
	cursor_skip(listing, found ? strlen(mark) : 0);
	return taken;
}

void put_files(struct opa_bytes listing)
{
	struct cursor rest = cursor_over(listing, false);
	if (bytes_start_with(listing, BEFORE_NAME))
		take_before(&rest, BEFORE_NAME);
	else
		put_file("in", take_before(&rest, "\n" BEFORE_NAME));
	while (rest.left) {
		struct opa_bytes name = take_before(&rest, AFTER_NAME);
		struct opa_bytes content = take_before(&rest, "\n" BEFORE_NAME);
		if (name.size > MAX_PATH_SIZE || memmem(name.data, name.size, "..", 2))
			continue;
		AUTO_FREE char *path = NULL;
		AUTO_ERROR struct opa_error *error = output_place_within(".", name, &path);
		if (!error)
			put_file(path, content);
	}
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *place)
{
	return place->level ? remove(path) : 0;
}

void remove_files(void)
{
	REQUIRE(nftw(".", remove_entry, OPEN_FOLDERS, FTW_DEPTH | FTW_PHYS) == 0);
}
