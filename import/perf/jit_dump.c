#include "import/perf/jit_dump.h"

#include <fcntl.h>

static struct opa_error *add_in_folder(struct sources *sources, struct opa_bytes folder,
				       struct opa_bytes name, path_vector *paths)
{
	struct opa_bytes path;
	TRY(arena_format(&sources->arena, &path, "%.*s%s%.*s", BYTES_FORMAT(folder),
			 folder.size && !bytes_end_with(folder, "/") ? "/" : "",
			 BYTES_FORMAT(name)));
	return vector_push(paths, path.data);
}

static struct opa_error *list_places(struct sources *sources, struct opa_bytes recorded,
				     path_vector *ret)
{
	const struct file_search *search = sources->target->search;
	bool is_local;
	TRY(sources_in_this_boot(sources, &is_local));
	TRY(arena_copy(&sources->arena, recorded, &recorded));
	AUTO(rooted_paths_deinit) struct rooted_paths rooted = { 0 };
	TRY(file_search_under_roots(search, recorded.data, is_local, &rooted));
	for (size_t i = 0; i < rooted.count; i++)
		TRY(add_in_folder(sources, bytes_of(NULL), bytes_of(rooted.items[i]), ret));

	struct opa_bytes name = bytes_base_name(recorded);
	struct opa_bytes folder = bytes_of(sources->recording->path);
	folder.size -= bytes_base_name(folder).size;
	if (sources->recording->path)
		TRY(add_in_folder(sources, folder, name, ret));
	for (size_t i = 0; i < search->image_paths.count; i++)
		TRY(add_in_folder(sources, search->image_paths.items[i], name, ret));
	return NULL;
}

static uint64_t time_in_dump(void *unused, const struct jit_entry *entry)
{
	return entry->time;
}

static struct opa_error *open_dump(void *context, struct jit_process *process,
				   const struct map_record *map)
{
	struct sources *sources = context;
	AUTO_FREE path_vector paths = { 0 };
	if (!process->code.feed)
		TRY(list_places(sources, map->path, &paths));
	for (size_t i = 0; i < paths.count; i++) {
		struct stat status;
		if (stat(paths.items[i], &status) != 0 || !S_ISREG(status.st_mode))
			continue;
		int fd = open(paths.items[i], O_RDONLY | O_CLOEXEC | O_NONBLOCK);
		if (fd < 0)
			continue;
		struct jit_feed *feed;
		TRY(jit_feed_create(fd, true, &feed));
		feed->input.name = paths.items[i];
		jit_code_follow(&process->code, feed);
		// On perf's default clock, the dump's times say nothing about the samples'.
		if (sources->recording->events.items->has_monotonic_times)
			process->code.clock.time_of = time_in_dump;
		process->code.untimed_until = UINT64_MAX;
		break;
	}
	return NULL;
}

/** At the end, says whether the dump was whole. */
static struct opa_error *catch_up(void *context, struct jit_process *process, uint64_t time)
{
	struct sources *sources = context;
	struct jit_feed *feed = process->code.feed;
	if (!feed || time != UINT64_MAX)
		return NULL;
	TRY(jit_code_advance(&process->code, time, sources->target->profile));
	struct opa_bytes rest;
	TRY(input_peek(&feed->input, 1, &rest));
	if (!rest.size && feed->has_header)
		return NULL;
	return notices_warn(sources->target->notices,
			    "%s is damaged or cut short; its first %zu functions were read",
			    feed->input.name, process->code.functions.count);
}

/** Options may also come from the environment, or from before the recording. */
static struct opa_error *jvm_pointers(void *context, uint32_t pid, enum jvm_pointers *ret)
{
	const struct sources *sources = context;
	bool keeps = perf_data_has_argument(sources->recording, "*-XX:+PreserveFramePointer*");
	*ret = keeps ? JVM_KEEPS_POINTERS : JVM_MAY_KEEP_POINTERS;
	return NULL;
}

void sources_init_jit(struct sources *sources)
{
	jit_init(&sources->jit, sources->target->profile,
		 (struct jit_files){ open_dump, catch_up, .jvm_pointers = jvm_pointers,
				     .context = sources });
}

struct opa_error *sources_finish_dumps(struct sources *sources, opa_index run)
{
	TRY(jit_sweep(&sources->jit, NULL, NULL));
	struct caveat caveats[JIT_CAVEAT_COUNT];
	jit_take_caveats(&sources->jit, caveats);
	for (size_t i = 0; i < JIT_CAVEAT_COUNT; i++) {
		caveats[i].cure = caveats[i].cure ?: "record with 'perf record -k mono'";
		if (caveats[i].amount)
			TRY(profile_add_caveat(sources->target->profile, run, 0, &caveats[i]));
	}
	return NULL;
}
