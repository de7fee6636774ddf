/* An OProfile session, read twice: first the headers, which decide the rows; then the counts. */
#include "import/oprofile/import.h"

#include <inttypes.h>

static void session_import_deinit(struct session_import *import)
{
	oprofile_session_deinit(&import->session);
	free(import->files.items);
	image_set_destroy(import->images);
	kallsyms_destroy(import->kallsyms);
	jit_code_destroy(import->jit);
	arena_deinit(&import->arena);
}

static bool recognises(const struct import_source *source)
{
	return source->input ? bytes_start_with(source->start, SAMPLE_FILE_MAGIC)
			     : source->path && oprofile_is_session(source->path);
}

/** The layout can be inferred, so a session's own abi file need not be there, or be sound. */
static struct opa_error *read_abi(struct session_import *import)
{
	const char *named = import->target->search->abi;
	struct opa_bytes own;
	TRY(arena_format(&import->arena, &own, "%s/abi", import->session.directory));
	AUTO_ERROR struct opa_error *error = abi_read(named ?: own.data, &import->abi);
	import->has_abi = !error;
	if (!error || named)
		return TAKE(error);
	if (error->errnum == ENOENT)
		return NULL;
	return notices_warn(import->target->notices, "%s; the layout was inferred", error->message);
}

static struct opa_error *read_header(struct session_import *import, const struct session_file *file,
				     struct hasher *hasher)
{
	AUTO_FREE char_vector content = { 0 };
	struct sample_file parsed;
	TRY(session_open_file(import, file->path, &content, &parsed));
	TRY(sample_file_check(&parsed, file->path, import->target->notices));
	struct counted_file counted = { .file = file };
	memcpy(counted.header, parsed.header, sizeof(counted.header));

	// A converted copy has the same counts, and so is known for the same run.
	hasher_add(hasher, bytes_at(file->relative, strlen(file->relative) + 1));
	for (struct sample_node node; sample_file_next(&parsed, &node);) {
		uint64_t pair[] = { htole64(node.key), htole64(node.count) };
		hasher_add(hasher, bytes_at(pair, sizeof(pair)));
	}
	return vector_push(&import->files, counted);
}

static struct opa_error *read_headers(struct session_import *import)
{
	const struct oprofile_session *session = &import->session;
	struct notices *notices = import->target->notices;
	AUTO(hasher_guard) struct hasher *hasher = NULL;
	TRY(hasher_create(&hasher));
	for (size_t i = 0; i < session->sample_files.count; i++) {
		AUTO_ERROR struct opa_error *error =
			read_header(import, &session->sample_files.items[i], hasher);
		if (error && !error_is_damage(error))
			return TAKE(error);
		if (error)
			TRY(notices_damage(notices, "%s; its counts are missing", error->message));
	}
	if (session->strays.count)
		TRY(notices_warn(notices,
				 "left out %zu files not named like sample files, such as %s",
				 session->strays.count, session->strays.items[0].path));
	if (session->sample_files.count && !import->files.count)
		return error_new(OPA_ERROR_CORRUPT, "no sample file in %s can be read",
				 session->samples);
	import->run_id = hasher_result(hasher);
	return NULL;
}

static uint64_t cpu_hz(const struct counted_file *file)
{
	double mhz;
	memcpy(&mhz, &file->header[HEADER_CPU_SPEED], sizeof(mhz));
	return mhz > 0 && mhz < 1e6 ? (uint64_t)(mhz * 1e6 + 0.5) : 0;
}

static struct opa_error *describe_cpu(struct session_import *import,
				      const struct counted_file *file, struct opa_run *run)
{
	const struct cpu_type *type =
		cpu_type_find(file->header[HEADER_VERSION], file->header[HEADER_CPU_TYPE]);
	import->cpu = type;
	struct opa_bytes unknown;
	TRY(arena_format(&import->arena, &unknown, "unknown/%" PRIu64,
			 file->header[HEADER_CPU_TYPE]));
	TRY(profile_add_string(import->target->profile, type ? type->name : unknown.data,
			       &run->cpu_type));
	return profile_add_string(import->target->profile, type ? type->model : unknown.data,
				  &run->cpu_model);
}

static struct opa_error *add_run(struct session_import *import)
{
	struct opa_profile *profile = import->target->profile;
	struct opa_run run = { 0 };
	TRY(opa_text_add(profile, fingerprint_bytes(&import->run_id), &run.id));
	TRY(profile_add_string(profile, oprofile_importer.name, &run.sampler));
	TRY(describe_cpu(import, import->files.items, &run));
	for (size_t i = 0; i < import->files.count; i++) {
		const struct sample_name *name = &import->files.items[i].file->name;
		run.cpu_hz = run.cpu_hz ?: cpu_hz(&import->files.items[i]);
		if (name->tgid != NOT_SEPARATED || name->tid != NOT_SEPARATED)
			run.separate |= OPA_SEPARATE_THREADS;
		if (name->cpu != NOT_SEPARATED)
			run.separate |= OPA_SEPARATE_CPUS;
	}
	TRY(opa_add_run(profile, &run, &import->run));
	return opa_add_part(profile, &(struct opa_part){ .run = import->run, .copies = 1 }, NULL);
}

/** OProfile's order of columns: by mask, then by name and count as text. */
static int compare_events(const void *left, const void *right, void *context)
{
	const struct counted_file *files = context;
	const struct sample_name *a = &files[*(const uint32_t *)left].file->name;
	const struct sample_name *b = &files[*(const uint32_t *)right].file->name;
	char counts[2][sizeof("4294967295")];
	snprintf(counts[0], sizeof(counts[0]), "%" PRIu32, a->count);
	snprintf(counts[1], sizeof(counts[1]), "%" PRIu32, b->count);
	return COMPARE(a->unit_mask, b->unit_mask)
		       ?: bytes_compare(a->event, b->event) ?: strcmp(counts[0], counts[1]);
}

static struct opa_error *add_event(struct session_import *import, struct counted_file *file,
				   uint32_t position)
{
	struct opa_profile *profile = import->target->profile;
	const struct sample_name *name = &file->file->name;
	struct opa_event event = {
		.code = file->header[HEADER_EVENT],
		.mask = name->unit_mask,
		.period = name->count,
		.position = position,
		.scope = opa_runs(profile)[import->run].cpu_type,
	};
	TRY(opa_text_add(profile, name->event, &event.name));
	TRY(profile_add_string(profile, "samples", &event.count_name));
	TRY(profile_add_string(profile, "count", &event.count_unit));
	// In timer mode, nothing says how long a tick was.
	if (event.period) {
		event.weight_name = event.name;
		event.weight_unit = event.count_unit;
	}
	return opa_add_event(profile, &event, &file->event);
}

static struct opa_error *add_events(struct session_import *import)
{
	struct counted_file *files = import->files.items;
	AUTO_FREE u32_vector order = { 0 };
	for (uint32_t i = 0; i < import->files.count; i++)
		TRY(vector_push(&order, i));
	vector_sort(&order, compare_events, files);
	uint32_t position = 0;
	for (size_t i = 0; i < order.count; i++) {
		if (i && !compare_events(&order.items[i - 1], &order.items[i], files))
			files[order.items[i]].event = files[order.items[i - 1]].event;
		else
			TRY(add_event(import, &files[order.items[i]], position++));
	}
	return NULL;
}

static struct opa_error *read_session(const struct import_source *source,
				      const struct import_target *target)
{
	if (!source->path)
		return error_new(OPA_ERROR_UNSUPPORTED,
				 "%s is one OProfile sample file; name its session directory",
				 source->name);
	AUTO(session_import_deinit) struct session_import import = { .target = target };
	TRY(oprofile_session_list(source->path, &import.session));
	if (import.session.tree)
		TRY(file_search_keep(target->search, import.session.tree, &target->search->tree));
	TRY(read_abi(&import));
	TRY(read_headers(&import));
	if (!import.files.count)
		return NULL;

	TRY(add_run(&import));
	TRY(add_events(&import));
	TRY(session_add_losses(&import));
	TRY(image_set_create(target->profile, &import.images));
	TRY(jit_code_create(&import.session, &import.jit));
	TRY(session_add_images(&import));
	TRY(session_add_counts(&import));
	TRY(image_set_name_locations(import.images));
	return jit_name_locations(&import);
}

const struct importer oprofile_importer = {
	.name = "oprofile",
	.recognises = recognises,
	.read = read_session,
};
