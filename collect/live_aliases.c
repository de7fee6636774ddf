#include "collect/live_aliases.h"

#include "common/input.h"
#include "track/task_files.h"
#include "track/this_machine.h"

#include <limits.h>
#include <sys/stat.h>

enum {
	/** A field of /proc/PID/stat, counting from the state. */
	STAT_ENVIRONMENT_END = 48,
	MOST_LINKS = 16,
};

/** The members are in live_aliases.texts. */
struct known_alias {
	uint32_t name;
	uint32_t file;

	uint32_t alias; ///< 0 if none has been found.
	bool was_searched;
};

/** The search for one process's alias. Paths are as that process sees them. */
struct search {
	struct arena arena;
	const char *root;	 ///< Empty if the process has gone.
	struct opa_bytes folder; ///< Its working directory, or else ours.
	struct opa_bytes file;
	struct opa_bytes found;
};

static void search_deinit(struct search *search)
{
	arena_deinit(&search->arena);
}

void live_aliases_deinit(struct live_aliases *live)
{
	string_pool_deinit(&live->texts);
	intern_deinit(&live->known);
}

static struct opa_bytes folder_of(struct opa_bytes path)
{
	size_t size = path.size - bytes_base_name(path).size;
	return bytes_at(path.data, size - (size > 0));
}

static struct opa_error *join(struct arena *arena, struct opa_bytes folder, struct opa_bytes path,
			      struct opa_bytes *ret)
{
	if (bytes_start_with(path, "/"))
		return arena_copy(arena, path, ret);
	while (bytes_start_with(path, "./"))
		path = bytes_at(path.data + 2, path.size - 2);
	folder.size -= bytes_end_with(folder, "/");
	return arena_format(arena, ret, "%.*s/%.*s", BYTES_FORMAT(folder), BYTES_FORMAT(path));
}

/** Gives no bytes if @p path is not a link. */
static struct opa_error *read_link(struct arena *arena, const char *path, struct opa_bytes *ret)
{
	char target[PATH_MAX];
	ssize_t size = readlink(path, target, sizeof(target));
	return arena_copy(arena, bytes_at(target, size > 0 ? (size_t)size : 0), ret);
}

/** Like stat(), which would follow a container's absolute links into our own root. */
static struct opa_error *stat_in_root(struct search *search, struct opa_bytes path,
				      struct stat *status, bool *exists)
{
	struct opa_bytes ours, target;
	for (int links = 0; links < MOST_LINKS; links++) {
		TRY(arena_format(&search->arena, &ours, "%s%.*s", search->root,
				 BYTES_FORMAT(path)));
		TRY(read_link(&search->arena, ours.data, &target));
		if (!target.size)
			break;
		TRY(join(&search->arena, folder_of(path), target, &path));
	}
	*exists = stat(ours.data, status) == 0;
	return NULL;
}

static struct opa_error *try_path(struct search *search, struct opa_bytes path)
{
	// Such as /proc/self/exe, which is nobody's name.
	if (search->found.size || !path.size || bytes_start_with(path, "/proc/") ||
	    bytes_start_with(path, "/dev/"))
		return NULL;
	struct stat reached, wanted;
	bool exists;
	TRY(join(&search->arena, search->folder, path, &path));
	TRY(stat_in_root(search, path, &reached, &exists));
	if (exists)
		TRY(stat_in_root(search, search->file, &wanted, &exists));
	if (exists && reached.st_dev == wanted.st_dev && reached.st_ino == wanted.st_ino)
		search->found = path;
	return NULL;
}

/** An exec leaves its path on the new stack, just after the environment. */
static struct opa_error *try_exec_path(struct search *search, uint32_t pid)
{
	AUTO_FREE char_vector stat = { 0 };
	TRY(running_read(pid, "stat", &stat));
	struct opa_bytes name;
	uint64_t address;
	if (!parse_number(running_stat_field(bytes_in(&stat), STAT_ENVIRONMENT_END, &name), 10,
			  &address))
		return NULL;
	AUTO_CLOSE int memory = open_process_memory(pid);
	char path[PATH_MAX];
	ssize_t size = pread(memory, path, sizeof(path), (off_t)address);
	return size > 0 ? try_path(search, bytes_at(path, strnlen(path, (size_t)size))) : NULL;
}

static struct opa_error *try_folder(struct search *search, struct opa_bytes folder,
				    struct opa_bytes name)
{
	struct opa_bytes path;
	TRY(join(&search->arena, folder.size ? folder : bytes_of("."), name, &path));
	return try_path(search, path);
}

/** For a process that has ended, or whose memory is closed to us. */
static struct opa_error *try_usual_places(struct search *search, const char *command,
					  struct opa_bytes name)
{
	if (is_name_of_task(name, bytes_of(command)))
		TRY(try_path(search, bytes_of(command)));
	TRY(try_folder(search, folder_of(search->file), name));
	TRY(try_folder(search, search->folder, name));
	for (struct cursor folders = cursor_over(bytes_of(getenv("PATH")), false); folders.left;)
		TRY(try_folder(search, cursor_until(&folders, ':'), name));
	return NULL;
}

static struct opa_error *find(void *context, uint32_t pid, struct opa_bytes name,
			      struct opa_bytes file, struct opa_bytes *ret)
{
	struct live_aliases *live = context;
	struct known_alias key = { 0 }, *known;
	TRY(string_pool_add(&live->texts, name, &key.name));
	TRY(string_pool_add(&live->texts, file, &key.file));
	TRY(intern_get(&live->known, &key, &known));

	struct proc_path root = proc_path(pid, "root");
	AUTO(search_deinit) struct search search = { .root = root.text, .file = file };
	TRY(read_link(&search.arena, proc_path(pid, "cwd").text, &search.folder));
	if (!search.folder.size) {
		search.root = "";
		TRY(read_link(&search.arena, "/proc/self/cwd", &search.folder));
	}
	TRY(try_exec_path(&search, pid));
	// A process may have any name, so what it says of itself holds for no other.
	bool is_exact = search.found.size;
	if (!is_exact && !known->was_searched) {
		known->was_searched = true;
		TRY(try_usual_places(&search, live->command, name));
	}

	uint32_t alias = is_exact ? 0 : known->alias;
	struct opa_bytes found_name = bytes_base_name(search.found);
	if (found_name.size && !bytes_equal(found_name, bytes_base_name(file))) {
		TRY(string_pool_add(&live->texts, search.found, &alias));
		if (is_name_of_task(name, search.found))
			known->alias = alias;
	}
	*ret = string_pool_get(&live->texts, alias);
	return NULL;
}

struct alias_finder live_aliases_finder(struct live_aliases *live)
{
	live->known = INTERN_OF(struct known_alias, file);
	return (struct alias_finder){ find, live };
}
