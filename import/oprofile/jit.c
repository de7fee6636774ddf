/* Names for generated code: from the .jo file that opjitconv made, or else from the dump itself. */
#include "import/oprofile/import.h"
#include "import/oprofile/jit_dump.h"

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

struct jit_code {
	struct intern dumps; ///< Of struct process_dump.
};

struct opa_error *jit_code_create(struct jit_code **ret)
{
	TRY(ALLOCATE(*ret, 1));
	(*ret)->dumps = INTERN_OF(struct process_dump, tgid);
	return NULL;
}

void jit_code_destroy(struct jit_code *jit)
{
	if (!jit)
		return;
	for (uint32_t i = 1; i <= jit->dumps.count; i++)
		jit_dump_deinit(&((struct process_dump *)intern_row(&jit->dumps, i))->dump);
	intern_deinit(&jit->dumps);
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
	TRY(arena_format(&import->arena, &ending, "/{dep}/{anon:%.*s}/%" PRIu32 ".jo",
			 BYTES_FORMAT(label), tgid));
	const session_file_vector *objects = &import->session.jit_objects;
	for (size_t i = 0; !*ret && i < objects->count; i++)
		if (bytes_end_with(bytes_of(objects->items[i].path), ending.data))
			TRY(add_object(import, objects->items[i].path, ret));
	return NULL;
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
	const char *roots[] = { search->tree, search->root };
	for (size_t i = 0; i < ARRAY_SIZE(roots); i++) {
		if (!roots[i])
			continue;
		TRY(try_dump(import, bytes_of(roots[i]), TEMPORARY_DUMPS, process));
		TRY(try_dump(import, bytes_of(roots[i]), SYSTEM_DUMPS, process));
	}
	for (size_t i = 0; i < search->image_paths.count; i++)
		TRY(try_dump(import, search->image_paths.items[i], "", process));

	char local[sizeof(TEMPORARY_DUMPS "/4294967295.dump")];
	snprintf(local, sizeof(local), TEMPORARY_DUMPS "/%" PRIu32 ".dump", process->tgid);
	if (process->path || !is_of_this_session(import, local))
		return NULL;
	return try_dump(import, bytes_of(NULL), TEMPORARY_DUMPS, process);
}

static bool has_code_in(const struct jit_dump *dump, const struct named_image *region)
{
	for (size_t i = 0; i < dump->functions.count; i++)
		if (dump->functions.items[i].start >= region->start &&
		    dump->functions.items[i].start <= region->end)
			return true;
	return false;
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
	if (!has_code_in(&process->dump, region))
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
	return NULL;
}

/** Each line reaches to the next, or to the function's end. */
static struct opa_error *add_lines(struct opa_profile *profile, const struct process_dump *process,
				   struct jit_function function, opa_text name)
{
	struct opa_frame frame = { 0 };
	struct jit_line line, next;
	for (bool more = jit_next_line(&process->dump, &function, &next); more;) {
		line = next;
		more = jit_next_line(&process->dump, &function, &next);
		uint64_t end = function.start + function.size;
		end = more ? MIN(next.address, end) : end;
		if (line.address < function.start || line.address >= end)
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
				      const struct jit_function *function)
{
	struct opa_symbol symbol = {
		.start = function->start,
		.image = process->image,
		.source = function->ambiguous ? OPA_SOURCE_JIT_AMBIGUOUS : OPA_SOURCE_JIT,
		.size = function->size,
	};
	TRY(opa_text_add(profile,
			 bytes_at(function->name.data, MIN(function->name.size, OPA_MAX_TEXT_SIZE)),
			 &symbol.name));
	opa_index known = opa_count(profile, OPA_SYMBOLS), row;
	TRY(opa_add_symbol(profile, &symbol, &row));
	return row <= known ? NULL : add_lines(profile, process, *function, symbol.name);
}

struct opa_error *jit_name_locations(struct session_import *import)
{
	struct opa_profile *profile = import->target->profile;
	for (uint32_t i = 1; i <= import->jit->dumps.count; i++) {
		const struct process_dump *process = intern_row(&import->jit->dumps, i);
		for (opa_index j = 1; process->image && j <= opa_count(profile, OPA_LOCATIONS);
		     j++) {
			const struct opa_location *location = &opa_locations(profile)[j];
			if (location->image != process->image)
				continue;
			const struct range *range =
				ranges_find(&process->dump.ranges, 0, opa_lookup_address(location));
			if (range)
				TRY(add_function(profile, process,
						 &process->dump.functions.items[range->value]));
		}
	}
	return NULL;
}
