/* The files of OProfile sessions, which go into a folder unchanged. */
#include "import/oprofile/session.h"
#include "input/file_plan.h"

#include <fts.h>
#include <inttypes.h>

struct copying {
	struct plan *plan;
	struct oprofile_session session;
	struct opa_bytes destination;
	struct opa_profile *names; ///< An arc for each sample file, for the specification to judge.
};

static void copying_deinit(struct copying *copying)
{
	oprofile_session_deinit(&copying->session);
	opa_profile_destroy(copying->names);
}

bool plan_has_only_sessions(const struct selection *selection)
{
	for (size_t i = 0; i < selection->paths.count; i++) {
		AUTO_FREE char *file = NULL;
		AUTO_ERROR struct opa_error *error =
			import_resolve(selection->paths.items[i], &file);
		if (error || !oprofile_is_session(file))
			return false;
	}
	return true;
}

static struct opa_error *add_image(struct opa_profile *names, const struct named_image *named,
				   opa_index *ret)
{
	struct opa_image image = { 0 };
	TRY(opa_text_add(names, named->text, &image.path));
	image.identity = image.path;
	return opa_add_image(names, &image, ret);
}

/** The arc's caller has the file's number for an address. */
static struct opa_error *describe_file(struct opa_profile *names, const struct sample_name *name,
				       size_t number)
{
	struct opa_arc arc = { .cpu_plus_1 = name->cpu == NOT_SEPARATED ? 0 : name->cpu + 1 };
	struct opa_event event = { .mask = name->unit_mask, .period = name->count };
	TRY(opa_text_add(names, name->event, &event.name));
	TRY(opa_add_event(names, &event, &arc.event));

	struct opa_process process = { .has_id = name->tgid != NOT_SEPARATED, .id = name->tgid };
	struct opa_thread thread = { .has_id = name->tid != NOT_SEPARATED, .id = name->tid };
	TRY(opa_text_add(names, bytes_base_name(name->application.text), &process.name));
	thread.name = process.name;
	TRY(add_image(names, &name->application, &process.application));
	TRY(opa_add_process(names, &process, &thread.process));
	TRY(opa_add_thread(names, &thread, &arc.thread));

	struct opa_location location = { .address = number };
	TRY(add_image(names, &name->image, &location.image));
	TRY(opa_add_location(names, &location, &arc.caller));
	return opa_add_arc(names, &arc, NULL);
}

/** Adds the session directory's file @p name, if it is there. */
static struct opa_error *plan_optional(struct copying *copying, const char *name)
{
	struct opa_bytes path;
	TRY(arena_format(&copying->session.arena, &path, "%s/%s", copying->session.directory,
			 name));
	return access(path.data, F_OK)
		       ? NULL
		       : plan_add(copying->plan, path.data, OPROFILE_SYSTEM_DIR "/%s", name);
}

static struct opa_error *plan_in_session(struct copying *copying, const char *path)
{
	return plan_add(copying->plan, path, "%s%s", copying->destination.data,
			path + strlen(copying->session.samples));
}

/** OProfile puts the object at its old path, where no reader of the archive looks. */
static struct opa_error *plan_generated_code(struct copying *copying,
					     const struct named_image *region)
{
	struct oprofile_session *session = &copying->session;
	if (region->kind != NAMED_ANONYMOUS)
		return NULL;
	struct opa_bytes name;
	TRY(arena_format(&session->arena, &name, "/%" PRIu32 ".jo", region->tgid));
	for (size_t i = 0; i < session->jit_objects.count; i++)
		if (bytes_end_with(bytes_of(session->jit_objects.items[i].path), name.data))
			TRY(plan_in_session(copying, session->jit_objects.items[i].path));
	TRY(arena_format(&session->arena, &name, "jitdump/%" PRIu32 ".dump", region->tgid));
	TRY(plan_optional(copying, name.data));
	return plan_optional(copying, bytes_base_name(name).data);
}

static struct opa_error *plan_sample_files(struct copying *copying, struct selection *selection)
{
	const session_file_vector *files = &copying->session.sample_files;
	TRY(opa_profile_create(&copying->names));
	for (size_t i = 0; i < files->count; i++)
		TRY(describe_file(copying->names, &files->items[i].name, i));
	TRY(selection_filter_tables(selection, copying->names));

	for (opa_index i = 1; i <= opa_count(copying->names, OPA_ARCS); i++) {
		opa_index caller = opa_arcs(copying->names)[i].caller;
		const struct session_file *file =
			&files->items[opa_locations(copying->names)[caller].address];
		TRY(plan_generated_code(copying, &file->name.image));
		TRY(plan_generated_code(copying, &file->name.callee));
		TRY(plan_in_session(copying, file->path));
	}
	return NULL;
}

static struct opa_error *plan_statistics(struct copying *copying)
{
	struct opa_bytes folder;
	TRY(arena_format(&copying->session.arena, &folder, "%s/stats", copying->session.samples));
	FTS *walk =
		fts_open((char *[]){ (char *)folder.data, NULL }, FTS_PHYSICAL | FTS_NOCHDIR, NULL);
	if (!walk)
		return error_system("cannot read %s", folder.data);
	struct opa_error *error = NULL;
	for (const FTSENT *entry; !error && (entry = fts_read(walk));)
		if (entry->fts_info == FTS_F)
			error = plan_in_session(copying, entry->fts_path);
	fts_close(walk);
	return error;
}

static struct opa_error *choose_destination(struct copying *copying)
{
	struct plan *plan = copying->plan;
	AUTO_FREE char *real = realpath(copying->session.samples, NULL);
	if (!real)
		return error_system("cannot read %s", copying->session.samples);
	TRY(arena_format(&plan->strings.storage, &copying->destination,
			 OPROFILE_SYSTEM_DIR "/samples/%s", bytes_base_name(bytes_of(real)).data));
	for (size_t i = 0; i < plan->sessions.count; i++)
		if (bytes_are(copying->destination, plan->sessions.items[i]))
			return error_new(
				OPA_ERROR_USAGE,
				"%s has the name of another input, and a folder holds only one such session; give the output a name that ends in .opa",
				copying->session.samples);
	return vector_push(&plan->sessions, copying->destination.data);
}

struct opa_error *plan_sessions(struct plan *plan, struct selection *selection)
{
	for (size_t i = 0; i < selection->paths.count; i++) {
		AUTO(copying_deinit) struct copying copying = { .plan = plan };
		TRY(oprofile_session_list(selection->paths.items[i], &copying.session));
		TRY(choose_destination(&copying));
		TRY(plan_sample_files(&copying, selection));
		TRY(plan_statistics(&copying));
		TRY(plan_optional(&copying, "abi"));
		TRY(plan_optional(&copying, "samples/oprofiled.log"));
		TRY(plan_optional(&copying, "samples/operf.log"));
	}
	return NULL;
}

struct opa_error *plan_find_leftover(const struct plan *plan, const char *root, char **ret)
{
	*ret = NULL;
	AUTO(arena_deinit) struct arena scratch = { 0 };
	AUTO(string_pool_deinit) struct string_pool planned = { 0 };
	uint32_t index;
	for (size_t i = 0; i < plan->files.count; i++)
		TRY(string_pool_add(&planned, bytes_of(plan->files.items[i].to), &index));
	for (size_t i = 0; i < plan->sessions.count; i++) {
		AUTO(oprofile_session_deinit) struct oprofile_session old = { 0 };
		struct opa_bytes path;
		TRY(arena_format(&scratch, &path, "%s%s", root, plan->sessions.items[i]));
		if (oprofile_is_session(path.data))
			TRY(oprofile_session_list(path.data, &old));
		for (size_t n = 0; n < old.sample_files.count; n++) {
			const char *file = old.sample_files.items[n].path;
			TRY(string_pool_add(&planned, bytes_of(file + strlen(root)), &index));
			if (index > plan->files.count)
				return (*ret = strdup(file)) ? NULL : error_no_memory();
		}
	}
	return NULL;
}
