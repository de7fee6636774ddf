#include "import/perf/jit.h"

#include "import/perf/jit_dump.h"
#include "symbols/name/jit_map.h"
#include "track/clock.h"
#include "track/task_files.h"

#include <fcntl.h>
#include <sys/param.h>

/** A map belongs to the last program that had its pid, since each starts the file afresh. */
struct last_program {
	uint32_t pid;
	uint64_t start_time;
};

struct sampled {
	uint32_t pid;
	struct jit_address at;
};

static struct opa_error *find_last_programs(const struct opa_profile *profile, opa_index run,
					    struct intern *ret)
{
	for (opa_index i = 1; i <= opa_count(profile, OPA_PROCESSES); i++) {
		const struct opa_process *process = &opa_processes(profile)[i];
		struct last_program *last;
		if (process->run != run)
			continue;
		TRY(intern_get(ret, &(struct last_program){ .pid = process->id }, &last));
		last->start_time = MAX(last->start_time, process->start_time);
	}
	return NULL;
}

/** Gives, by image, the process whose map would name it. */
static struct opa_error *find_owners(const struct opa_profile *profile, opa_index run,
				     u32_vector *ret)
{
	AUTO(intern_deinit) struct intern programs = INTERN_OF(struct last_program, pid);
	TRY(find_last_programs(profile, run, &programs));
	TRY(vector_resize(ret, (size_t)opa_count(profile, OPA_IMAGES) + 1));
	for (opa_index i = 1; i <= opa_count(profile, OPA_MAPPINGS); i++) {
		const struct opa_mapping *mapping = &opa_mappings(profile)[i];
		const struct opa_process *process = &opa_processes(profile)[mapping->process];
		if (process->run != run ||
		    opa_images(profile)[mapping->image].kind != OPA_IMAGE_ANONYMOUS)
			continue;
		const struct last_program *last =
			intern_row(&programs, intern_find(&programs, &process->id));
		if (process->start_time == last->start_time)
			ret->items[mapping->image] = process->id;
	}
	return NULL;
}

static struct opa_error *open_running_map(struct sources *sources, uint32_t pid, int *ret)
{
	struct file_owner owner;
	bool is_running;
	TRY(running_file_owner(pid, &owner, &is_running));
	int64_t written_at = sources->recording->written_at ?: INT64_MAX;
	if (!is_running || owner.started > written_at / NANOSECONDS_PER_SECOND)
		return NULL;
	struct opa_bytes path;
	TRY(arena_format(&sources->arena, &path, "/proc/%u/root/tmp/perf-%u.map", pid,
			 owner.inner_pid));
	*ret = open_owned_file(AT_FDCWD, path.data, &owner);
	return NULL;
}

static struct opa_error *use_map(struct sources *sources, uint32_t pid,
				 jit_address_vector *addresses)
{
	const struct file_search *search = sources->target->search;
	bool is_local;
	TRY(sources_in_this_boot(sources, &is_local));
	// A process that is still running shows where its map is, in a container too.
	AUTO_CLOSE int running = -1;
	if (is_local && !file_search_has_root(search))
		TRY(open_running_map(sources, pid, &running));
	struct opa_bytes name;
	TRY(arena_format(&sources->arena, &name, "the JIT map of process %u", pid));
	if (running >= 0)
		return jit_map_name(running, name.data, addresses, sources->target->profile,
				    sources->target->notices);

	AUTO(rooted_paths_deinit) struct rooted_paths paths = { 0 };
	TRY(arena_format(&sources->arena, &name, "/tmp/perf-%u.map", pid));
	TRY(file_search_under_roots(search, name.data, is_local, &paths));
	for (size_t i = 0; i < paths.count; i++) {
		struct stat status;
		if (stat(paths.items[i], &status) != 0 || !S_ISREG(status.st_mode))
			continue;
		AUTO_CLOSE int fd = open(paths.items[i], O_RDONLY | O_CLOEXEC | O_NONBLOCK);
		if (fd >= 0)
			return jit_map_name(fd, paths.items[i], addresses, sources->target->profile,
					    sources->target->notices);
	}
	return NULL;
}

static int compare_pids(const void *left, const void *right, void *unused)
{
	return COMPARE(((const struct sampled *)left)->pid, ((const struct sampled *)right)->pid);
}

static struct opa_error *use_maps(struct sources *sources, opa_index run)
{
	const struct opa_profile *profile = sources->target->profile;
	AUTO_FREE u32_vector owners = { 0 };
	TRY(find_owners(profile, run, &owners));
	AUTO_FREE VECTOR(struct sampled) all = { 0 };
	for (opa_index i = 1; i <= opa_count(profile, OPA_LOCATIONS); i++) {
		const struct opa_location *location = &opa_locations(profile)[i];
		struct sampled sampled = { owners.items[location->image],
					   { opa_lookup_address(location), location->image } };
		const struct jit_process *process = jit_find_process(&sources->jit, sampled.pid);
		if (sampled.pid && !(process && process->code.feed))
			TRY(vector_push(&all, sampled));
	}
	vector_sort(&all, compare_pids, NULL);

	AUTO_FREE jit_address_vector addresses = { 0 };
	for (size_t i = 0; i < all.count; i++) {
		TRY(vector_push(&addresses, all.items[i].at));
		if (i + 1 < all.count && all.items[i + 1].pid == all.items[i].pid)
			continue;
		TRY(use_map(sources, all.items[i].pid, &addresses));
		addresses.count = 0;
	}
	return NULL;
}

struct opa_error *sources_name_jit_code(struct sources *sources, opa_index run)
{
	TRY(use_maps(sources, run));
	return sources_finish_dumps(sources, run);
}
