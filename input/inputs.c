#include "input/inputs.h"

#include "common/cursor.h"
#include "common/output.h"
#include "format/session.h"
#include "import/importer.h"

#include <fcntl.h>
#include <fts.h>
#include <sys/stat.h>

void inputs_deinit(struct inputs *inputs)
{
	free(inputs->paths.items);
	free(inputs->found.items);
	arena_deinit(&inputs->storage);
}

void inputs_keep(struct inputs *inputs, const bool *is_kept)
{
	size_t paths = 0, found = 0, next_found = 0;
	for (size_t i = 0; i < inputs->paths.count; i++) {
		bool was_found =
			next_found < inputs->found.count && inputs->found.items[next_found] == i;
		next_found += was_found;
		if (!is_kept[i])
			continue;
		if (was_found)
			inputs->found.items[found++] = (uint32_t)paths;
		inputs->paths.items[paths++] = inputs->paths.items[i];
	}
	inputs->paths.count = paths;
	inputs->found.count = found;
}

static struct opa_error *add_path(struct inputs *inputs, const char *path)
{
	struct opa_bytes copy;
	TRY(arena_copy(&inputs->storage, bytes_of(path), &copy));
	return vector_push(&inputs->paths, copy.data);
}

/** A session stands for its latest recording, which may surprise whoever put others beside it. */
static struct opa_error *warn_of_strays(FTS *walk, const FTSENT *folder, struct notices *notices)
{
	for (const FTSENT *child = fts_children(walk, FTS_NAMEONLY); child;
	     child = child->fts_link) {
		struct opa_bytes name = bytes_of(child->fts_name);
		if (bytes_end_with(name, ".opa") && !bytes_are(name, SESSION_CURRENT) &&
		    !bytes_are(name, SESSION_PREVIOUS))
			return notices_warn(notices,
					    "%s is one profile, so %s in it is left out unless it"
					    " is named too",
					    folder->fts_path, child->fts_name);
	}
	return NULL;
}

/** Links can lead to one folder in exponentially many ways, as they do in /sys. */
struct folder {
	uint64_t device;
	uint64_t inode;
};

static struct opa_error *visit(struct inputs *inputs, FTS *walk, FTSENT *entry, struct intern *seen,
			       struct notices *notices)
{
	// Hidden files are what rsync, editors and file managers leave about.
	if (entry->fts_level > FTS_ROOTLEVEL && entry->fts_name[0] == '.') {
		fts_set(walk, entry, FTS_SKIP);
		return NULL;
	}
	if (entry->fts_info == FTS_D) {
		uint32_t index, before = seen->count;
		TRY(intern_add(seen, &(struct folder){ entry->fts_dev, entry->fts_ino }, &index));
		if (index <= before) {
			fts_set(walk, entry, FTS_SKIP);
			return NULL;
		}
		bool is_profile;
		TRY(import_directory_is_profile(entry->fts_path, &is_profile));
		if (!is_profile)
			return NULL;
		TRY(add_path(inputs, entry->fts_path));
		TRY(warn_of_strays(walk, entry, notices));
		fts_set(walk, entry, FTS_SKIP);
		return NULL;
	}
	// A pipe or a socket that lies in a directory would only make the merge wait for ever.
	if (entry->fts_info == FTS_DP || entry->fts_info == FTS_DC ||
	    entry->fts_info == FTS_DEFAULT)
		return NULL;
	TRY(vector_push(&inputs->found, (uint32_t)inputs->paths.count));
	return add_path(inputs, entry->fts_path);
}

static int compare_names(const FTSENT **a, const FTSENT **b)
{
	return strcmp((*a)->fts_name, (*b)->fts_name);
}

struct opa_error *inputs_add(struct inputs *inputs, const char *path, struct notices *notices)
{
	bool is_standard = strcmp(path, "-") == 0;
	if (is_standard && inputs->has_standard)
		return error_new(OPA_ERROR_USAGE, "standard input is named twice; leave one out");
	inputs->has_standard |= is_standard;
	struct stat status;
	if (is_standard || stat(path, &status) != 0 || !S_ISDIR(status.st_mode))
		return add_path(inputs, path);

	FTS *walk = fts_open((char *[]){ (char *)path, NULL }, FTS_LOGICAL, compare_names);
	if (!walk)
		return error_system("cannot read %s", path);
	AUTO(intern_deinit) struct intern seen = INTERN_OF(struct folder, inode);
	size_t before = inputs->paths.count;
	struct opa_error *error = NULL;
	for (FTSENT *entry; !error && (entry = fts_read(walk));)
		error = visit(inputs, walk, entry, &seen, notices);
	// At the end of a complete walk, fts_read() clears errno.
	if (!error && errno)
		error = error_system("cannot read %s", path);
	fts_close(walk);
	// An empty directory is an input that cannot be read, like any other.
	return error || inputs->paths.count > before ? error : add_path(inputs, path);
}

struct opa_error *inputs_add_each(struct inputs *inputs, const char *const *paths, size_t count,
				  struct notices *notices)
{
	for (size_t i = 0; i < count; i++)
		TRY(inputs_add(inputs, paths[i], notices));
	return NULL;
}

/** Without the blanks and quotes that editors and spreadsheets put round a name. */
static struct opa_bytes trimmed(struct opa_bytes line)
{
	line = bytes_trim(line);
	if (line.size >= 2 && strchr("\"'", line.data[0]) &&
	    line.data[line.size - 1] == line.data[0])
		return bytes_at(line.data + 1, line.size - 2);
	return line;
}

static struct opa_error *add_line(struct inputs *inputs, struct opa_bytes line, bool is_exact,
				  struct notices *notices)
{
	AUTO(arena_deinit) struct arena arena = { 0 };
	TRY(arena_copy(&arena, line, &line));
	// Any of those characters can be part of a name, so a file that exists has the last word.
	if (!is_exact && access(line.data, F_OK) != 0) {
		if (bytes_start_with(trimmed(line), "#"))
			return NULL;
		TRY(arena_copy(&arena, trimmed(line), &line));
	}
	return line.size ? inputs_add(inputs, line.data, notices) : NULL;
}

/** UTF-16 and binary files have NULs too, but not as `find -print0` places them. */
static bool is_nul_separated(struct opa_bytes text)
{
	return !text.data[text.size - 1] && !bytes_start_with(text, "\xff\xfe") &&
	       !memmem(text.data, text.size, "\0\0", 2) &&
	       !memmem(text.data, text.size, "\0\n\0", 3);
}

struct opa_error *inputs_add_listed(struct inputs *inputs, const char *list,
				    struct notices *notices)
{
	const char *name = import_name(list);
	AUTO_CLOSE int fd =
		strcmp(list, "-") ? open(list, O_RDONLY | O_CLOEXEC) : dup(STDIN_FILENO);
	if (fd < 0)
		return error_system("cannot open %s", name);
	AUTO(input_deinit) struct input input = input_from(fd, name);
	struct opa_bytes text;
	TRY(input_peek(&input, SIZE_MAX, &text));

	bool is_exact = memchr(text.data, '\0', text.size);
	if (is_exact && !is_nul_separated(text))
		return error_new(OPA_ERROR_USAGE,
				 "%s is not a list of files: it is binary, or UTF-16 text, which"
				 " 'iconv -f UTF-16 -t UTF-8' converts",
				 name);
	struct cursor cursor = cursor_over(bytes_without_mark(text), false);
	const char *separator = is_exact ? "" : memchr(text.data, '\n', text.size) ? "\n" : "\r";
	while (cursor.left)
		TRY(add_line(inputs, cursor_until(&cursor, *separator), is_exact, notices));
	return NULL;
}

struct opa_error *inputs_check_output(const struct inputs *inputs, const char *output_path)
{
	for (size_t i = 0; i < inputs->paths.count; i++) {
		AUTO_FREE char *file = NULL;
		TRY(import_resolve(inputs->paths.items[i], &file));
		TRY(output_check_not_input(output_path, file));
	}
	return NULL;
}
