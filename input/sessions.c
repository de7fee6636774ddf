/* Finding the files and folders that a selection's inputs, archives and sessions stand for. */
#include "format/session.h"
#include "input/selection.h"

#include <fnmatch.h>
#include <sys/stat.h>

static bool is_folder(const char *path)
{
	struct stat status;
	return stat(path, &status) == 0 && S_ISDIR(status.st_mode);
}

static bool is_path(const char *session)
{
	return *session == '/' || *session == '.';
}

static bool is_excluded(const struct selection *selection, const char *session)
{
	const selection_values *patterns = &selection->tags[TAG_SESSION_EXCLUDE];
	for (size_t i = 0; i < patterns->count; i++)
		if (fnmatch(patterns->items[i].text, session, 0) == 0)
			return true;
	return false;
}

static struct opa_error *add_session(struct selection *selection, const char *folder,
				     const char *session)
{
	if (is_excluded(selection, session))
		return NULL;
	// Every importer takes a session directory to mean its current session.
	if (strcmp(session, "current") == 0)
		return vector_push(&selection->paths, folder);
	struct opa_bytes ours, oprofiles;
	TRY(arena_format(&selection->arena, &ours, "%s/%s.opa", folder, session));
	TRY(arena_format(&selection->arena, &oprofiles, "%s/samples/%s", folder, session));
	if (access(ours.data, F_OK) == 0)
		return vector_push(&selection->paths, ours.data);
	if (is_folder(oprofiles.data))
		return vector_push(&selection->paths, oprofiles.data);
	return error_new(OPA_ERROR_USAGE, "%s has no session '%s': there is neither %s nor %s",
			 folder, session, ours.data, oprofiles.data);
}

static struct opa_error *add_input(struct selection *selection, const char *path)
{
	const selection_values *sessions = &selection->tags[TAG_SESSION];
	if (!sessions->count)
		return add_session(selection, path, "current");
	for (size_t i = 0; i < sessions->count; i++)
		if (!is_path(sessions->items[i].text))
			TRY(add_session(selection, path, sessions->items[i].text));
	return NULL;
}

static struct opa_error *add_archive(struct selection *selection, const char *path)
{
	if (!is_folder(path))
		return add_input(selection, path);
	if (selection->tree)
		return error_new(OPA_ERROR_USAGE,
				 "%s and %s are both folders; name one archive:", selection->tree,
				 path);
	selection->tree = path;
	struct opa_bytes folder;
	TRY(arena_format(&selection->arena, &folder, "%s" SYSTEM_SESSION_DIR, path));
	return add_input(selection, is_folder(folder.data) ? folder.data : path);
}

static struct opa_error *add_default(struct selection *selection)
{
	selection->reads_default = !selection->tags[TAG_SESSION].count;
	if (access(SESSION_DIR, F_OK) == 0)
		return add_input(selection, SESSION_DIR);
	if (access(SYSTEM_SESSION_DIR, F_OK) == 0)
		return add_input(selection, SYSTEM_SESSION_DIR);
	// With nothing to choose an image from, a bare operand was meant as the input.
	if (selection->tags[TAG_ANY_IMAGE].count)
		return vector_push(&selection->paths, selection->tags[TAG_ANY_IMAGE].items[0].text);
	return error_new(OPA_ERROR_USAGE, "no profile was named, and there is no " SESSION_DIR
					  "/" SESSION_CURRENT "; record one with operf");
}

static struct opa_error *name_inputs(struct selection *selection)
{
	size_t count = selection->paths.count;
	if (!count)
		return error_new(OPA_ERROR_USAGE, "session-exclude: leaves no session to read");
	struct opa_bytes name = bytes_of(import_name(selection->paths.items[0]));
	if (count > 1)
		TRY(arena_format(&selection->arena, &name, "%s (with %zu more)", name.data,
				 count - 1));
	selection->name = name.data;
	return NULL;
}

struct opa_error *selection_find_inputs(struct selection *selection, const char *session_dir)
{
	const selection_values *inputs = &selection->tags[TAG_INPUT];
	const selection_values *archives = &selection->tags[TAG_ARCHIVE];
	const selection_values *sessions = &selection->tags[TAG_SESSION];
	for (size_t i = 0; i < inputs->count; i++)
		TRY(add_input(selection, inputs->items[i].text));
	for (size_t i = 0; i < archives->count; i++)
		TRY(add_archive(selection, archives->items[i].text));

	bool needs_folder = !sessions->count;
	for (size_t i = 0; i < sessions->count; i++) {
		const char *session = sessions->items[i].text;
		needs_folder |= !is_path(session);
		if (is_path(session) && !is_excluded(selection, session))
			TRY(vector_push(&selection->paths, session));
	}
	if (needs_folder && !inputs->count && !archives->count)
		TRY(session_dir ? add_input(selection, session_dir) : add_default(selection));
	else if (session_dir && inputs->count)
		return error_new(OPA_ERROR_USAGE, "name either %s or --session-dir, not both",
				 inputs->items[0].text);
	return name_inputs(selection);
}
