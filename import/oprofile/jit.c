/* Names for generated code: from the .jo file that opjitconv made, or else from the dump itself. */
#include "import/oprofile/import.h"
#include "symbols/name/opagent_dump.h"

#include <inttypes.h>
#include <sys/param.h>

/** Where libopagent writes: since OProfile 0.9.8, and before. */
#define TEMPORARY_DUMPS "/tmp/.oprofile/jitdump"
#define SYSTEM_DUMPS OPROFILE_SYSTEM_DIR "/jitdump"

struct process_dump {
	uint32_t tgid;

	opa_index image; ///< 0 until a region is found to hold its code.
	bool searched;
	const char *path;
	struct jit_dump dump;
};

/** A .jo file, by what follows the last "/{dep}/" of its path. */
struct jit_object {
	struct fingerprint ending;

	const char *path;
};

struct jit_code {
	struct intern dumps; ///< Of struct process_dump.
	u32_vector dump_of_image;
	struct intern objects; ///< Of struct jit_object.
};

static struct opa_error *list_object(struct jit_code *jit, const char *path)
{
	const char *ending = path;
	for (const char *next; (next = strstr(ending, "/{dep}/"));)
		ending = next + strlen("/{dep}/");
	uint32_t index;
	return intern_add(&jit->objects,
			  &(struct jit_object){ hash_fingerprint(bytes_of(ending)), path }, &index);
}

struct opa_error *jit_code_create(const struct oprofile_session *session, struct jit_code **ret)
{
	TRY(ALLOCATE(*ret, 1));
	(*ret)->dumps = INTERN_OF(struct process_dump, tgid);
	(*ret)->objects = INTERN_OF(struct jit_object, ending);
	for (size_t i = 0; i < session->jit_objects.count; i++)
		TRY(list_object(*ret, session->jit_objects.items[i].path));
	return NULL;
}

void jit_code_destroy(struct jit_code *jit)
{
	if (!jit)
		return;
	for (uint32_t i = 1; i <= jit->dumps.count; i++)
		jit_dump_deinit(&((struct process_dump *)intern_row(&jit->dumps, i))->dump);
	intern_deinit(&jit->dumps);
	free(jit->dump_of_image.items);
	intern_deinit(&jit->objects);
	free(jit);
}

static struct opa_error *add_object(struct session_import *import, const char *path, opa_index *ret)
{
	AUTO_FREE char *whole = realpath(path, NULL);
	struct elf_file *file = NULL;
	if (whole)
		TRY(elf_file_open(whole, &file));
	if (!file)
		return notices_damage(import->target->notices,
				      "%s is not a readable ELF file, so its names are missing",
				      path);
	struct image_description description = {
		.kind = OPA_IMAGE_JIT,
		.space = OPA_SPACE_ABSOLUTE,
		.path = bytes_of(whole),
		.mtime = file->status.st_mtime,
	};
	return session_add_file(import, description, file, ret);
}

static struct opa_error *find_object(struct session_import *import, struct opa_bytes label,
				     uint32_t tgid, opa_index *ret)
{
	struct opa_bytes ending;
	TRY(arena_format(&import->arena, &ending, "{anon:%.*s}/%" PRIu32 ".jo", BYTES_FORMAT(label),
			 tgid));
	struct fingerprint key = hash_fingerprint(ending);
	uint32_t index = intern_find(&import->jit->objects, &key);
	if (!index)
		return NULL;
	const struct jit_object *object = intern_row(&import->jit->objects, index);
	return add_object(import, object->path, ret);
}

static struct opa_error *try_dump(struct session_import *import, struct opa_bytes prefix,
				  const char *folder, struct process_dump *process)
{
	struct opa_bytes path;
	TRY(arena_format(&import->arena, &path, "%.*s%s/%" PRIu32 ".dump", BYTES_FORMAT(prefix),
			 folder, process->tgid));
	struct stat status;
	if (process->path || stat(path.data, &status) != 0 || !S_ISREG(status.st_mode))
		return NULL;
	process->path = path.data;
	AUTO_ERROR struct opa_error *error = jit_dump_read(path.data, &process->dump);
	if (error && error->kind == OPA_ERROR_NO_MEMORY)
		return TAKE(error);
	return error ? notices_warn(import->target->notices, "%s", error->message) : NULL;
}

static struct opa_error *try_under_roots(struct session_import *import, const char *folder,
					 struct process_dump *process)
{
	AUTO(rooted_paths_deinit) struct rooted_paths paths = { 0 };
	TRY(file_search_under_roots(import->target->search, folder, false, &paths));
	for (size_t i = 0; i < paths.count; i++)
		TRY(try_dump(import, bytes_of(paths.items[i]), "", process));
	return NULL;
}

/** Whether the process wrote @p path while the session's files were being written. */
static bool is_of_this_session(const struct session_import *import, const char *path)
{
	struct stat dump, samples;
	if (stat(path, &dump) != 0 || stat(import->session.samples, &samples) != 0 ||
	    (dump.st_uid != samples.st_uid && samples.st_uid != 0))
		return false;
	time_t earliest = samples.st_mtime, latest = samples.st_mtime;
	for (size_t i = 0; i < import->files.count; i++) {
		if (stat(import->files.items[i].file->path, &samples) == 0) {
			earliest = MIN(earliest, samples.st_mtime);
			latest = MAX(latest, samples.st_mtime);
		}
	}
	// operf writes its last counts a moment after the process has ended.
	return dump.st_mtime >= earliest - 60 && dump.st_mtime <= latest + 60;
}

static struct opa_error *find_dump(struct session_import *import, struct process_dump *process)
{
	const struct file_search *search = import->target->search;
	process->searched = true;
	TRY(try_dump(import, bytes_of(import->session.directory), "/jitdump", process));
	TRY(try_dump(import, bytes_of(import->session.directory), "", process));
	TRY(try_under_roots(import, TEMPORARY_DUMPS, process));
	TRY(try_under_roots(import, SYSTEM_DUMPS, process));
	for (size_t i = 0; i < search->image_paths.count; i++)
		TRY(try_dump(import, search->image_paths.items[i], "", process));

	char local[sizeof(TEMPORARY_DUMPS "/4294967295.dump")];
	snprintf(local, sizeof(local), TEMPORARY_DUMPS "/%" PRIu32 ".dump", process->tgid);
	if (process->path || !is_of_this_session(import, local))
		return NULL;
	return try_dump(import, bytes_of(NULL), TEMPORARY_DUMPS, process);
}

struct opa_error *jit_find_image(struct session_import *import, struct opa_bytes label,
				 const struct named_image *region, opa_index *ret)
{
	*ret = 0;
	TRY(find_object(import, label, region->tgid, ret));
	if (*ret)
		return NULL;
	struct process_dump *process;
	TRY(intern_get(&import->jit->dumps, &(struct process_dump){ .tgid = region->tgid },
		       &process));
	if (!process->searched)
		TRY(find_dump(import, process));
	if (!code_map_overlap(&process->dump.code, region->start, region->end))
		return NULL;
	if (process->dump.damaged)
		TRY(notices_damage(import->target->notices,
				   "%s is damaged or cut short; its first %zu functions were read",
				   process->path, process->dump.functions.count));

	// Named as the file that opjitconv would have made, so that reports are the same.
	struct opa_bytes name;
	TRY(arena_format(&import->arena, &name, "%" PRIu32 ".jo", region->tgid));
	TRY(session_add_region(import, OPA_IMAGE_JIT, name, &process->image));
	*ret = process->image;
	u32_vector *dump_of_image = &import->jit->dump_of_image;
	TRY(vector_resize(dump_of_image, MAX(dump_of_image->count, (size_t)*ret + 1)));
	dump_of_image->items[*ret] = intern_find(&import->jit->dumps, &region->tgid);
	return NULL;
}

/** Each line reaches to the next, or to the end of the range. */
static struct opa_error *add_lines(struct opa_profile *profile, const struct process_dump *process,
				   const struct code_range *range, opa_text name)
{
	struct agent_function function = process->dump.functions.items[range->entry];
	struct opa_frame frame = { 0 };
	struct jit_line line, next;
	for (bool more = jit_next_line(&process->dump, &function, &next); more;) {
		line = next;
		more = jit_next_line(&process->dump, &function, &next);
		uint64_t end = more ? MIN(next.address, range->end) : range->end;
		if (line.address < range->start || line.address >= end)
			continue;
		TRY(opa_text_add(profile, line.file, &frame.file));
		frame.line = line.line;
		if (!frame.function)
			TRY(opa_add_function(
				profile, &(struct opa_function){ name, 0, frame.file, line.line },
				&frame.function));
		if (frame.file == opa_functions(profile)[frame.function].file)
			frame.file = 0;
		struct opa_line row = { line.address, end - line.address, process->image, 0 };
		TRY(opa_add_frame(profile, &frame, &row.frame));
		TRY(opa_add_line(profile, &row, NULL));
	}
	return NULL;
}

static struct opa_error *add_function(struct opa_profile *profile,
				      const struct process_dump *process,
				      const struct code_range *range)
{
	opa_index known = opa_count(profile, OPA_SYMBOLS), row;
	TRY(code_range_add_symbol(range, profile, process->image, &row));
	return row <= known ? NULL
			    : add_lines(profile, process, range, opa_symbols(profile)[row].name);
}

struct opa_error *jit_name_locations(struct session_import *import)
{
	struct opa_profile *profile = import->target->profile;
	const u32_vector *dump_of_image = &import->jit->dump_of_image;
	for (opa_index i = 1; i <= opa_count(profile, OPA_LOCATIONS); i++) {
		const struct opa_location *location = &opa_locations(profile)[i];
		if (location->image >= dump_of_image->count)
			continue;
		const struct process_dump *process =
			intern_row(&import->jit->dumps, dump_of_image->items[location->image]);
		const struct code_range *range =
			code_map_find(&process->dump.code, opa_lookup_address(location));
		if (range)
			TRY(add_function(profile, process, range));
	}
	return NULL;
}
