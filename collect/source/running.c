#include "collect/source/running.h"

#include "common/input.h"
#include "track/clock.h"

#include <dirent.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <sys/param.h>
#include <sys/stat.h>

enum {
	MAX_LISTINGS = 16
};

struct opa_error *running_process_of(pid_t *id)
{
	AUTO_FREE char_vector status = { 0 };
	uint64_t pid;
	TRY(running_read((uint32_t)*id, "status", &status));
	if (!parse_number(running_status_value(bytes_in(&status), "Tgid"), 10, &pid))
		return error_new(OPA_ERROR_USAGE, "there is no process %d", *id);
	*id = (pid_t)pid;
	return NULL;
}

static struct opa_error *list_numbers(const char *path, u32_vector *ret)
{
	ret->count = 0;
	DIR *folder = opendir(path);
	struct opa_error *error = NULL;
	uint64_t id;
	for (const struct dirent *entry; folder && !error && (entry = readdir(folder));)
		if (parse_number(bytes_of(entry->d_name), 10, &id))
			error = vector_push(ret, (uint32_t)id);
	if (folder)
		closedir(folder);
	return error;
}

/** The folder has a link for each thread, and two of its own. */
static size_t count_threads(uint32_t pid)
{
	struct stat status;
	return stat(proc_path(pid, "task").text, &status) == 0 ? MAX(status.st_nlink, 2U) - 2 : 0;
}

struct opa_error *running_list(uint32_t pid, u32_vector *ret)
{
	if (!pid)
		return list_numbers("/proc", ret);
	// The kernel ends a listing at a thread that exits meanwhile, and so hides the newer ones.
	size_t before = count_threads(pid);
	for (int listings = 0; listings < MAX_LISTINGS; listings++) {
		TRY(list_numbers(proc_path(pid, "task").text, ret));
		size_t after = count_threads(pid);
		if (ret->count >= MIN(before, after))
			break;
		before = after;
	}
	return NULL;
}

struct opa_error *running_list_descriptors(uint32_t pid, u32_vector *ret)
{
	return list_numbers(pid ? proc_path(pid, "fd").text : "/proc/self/fd", ret);
}

struct opa_error *running_close_descriptors(int last_kept)
{
	AUTO_FREE u32_vector descriptors = { 0 };
	TRY(running_list_descriptors(0, &descriptors));
	for (size_t i = 0; i < descriptors.count; i++)
		if ((int)descriptors.items[i] > last_kept)
			close((int)descriptors.items[i]);
	return NULL;
}

bool running_exists(uint32_t id)
{
	return id == 0 || id > INT32_MAX || kill((pid_t)id, 0) == 0 || errno != ESRCH;
}

struct opa_error *running_switches(uint64_t *ret)
{
	AUTO_FREE char_vector text = { 0 };
	TRY(read_optional_file("/proc/stat", &text));
	*ret = 0;
	for (struct cursor lines = cursor_over(bytes_in(&text), false); lines.left;) {
		struct cursor line = cursor_over(cursor_until(&lines, '\n'), false);
		if (bytes_are(cursor_field(&line), "ctxt"))
			parse_number(cursor_field(&line), 10, ret);
	}
	return NULL;
}

bool running_has_ended(uint32_t pid)
{
	AUTO_FREE char_vector status = { 0 };
	AUTO_ERROR struct opa_error *error = running_read(pid, "status", &status);
	// A main thread that has ended stays listed, as a zombie, while the others run.
	return !error &&
	       (!status.count ||
		(bytes_start_with(running_status_value(bytes_in(&status), "State"), "Z") &&
		 bytes_are(running_status_value(bytes_in(&status), "Threads"), "1")));
}

struct opa_error *running_command(uint32_t pid, char_vector *ret)
{
	TRY(running_read(pid, "cmdline", ret));
	// A server that rewrites its arguments pads them.
	while (ret->count && (!ret->items[ret->count - 1] || ret->items[ret->count - 1] == ' '))
		ret->count--;
	if (!ret->count) {
		TRY(running_read(pid, "comm", ret));
		ret->count -= bytes_end_with(bytes_in(ret), "\n");
	}
	return vector_push(ret, '\0');
}

struct opa_error *running_read_code_maps(uint32_t tid, char_vector *ret)
{
	TRY(running_read(tid, "maps", ret));
	size_t kept = 0;
	for (struct cursor lines = cursor_over(bytes_in(ret), false); lines.left;) {
		struct opa_bytes line = cursor_until(&lines, '\n');
		struct cursor fields = cursor_over(line, false);
		cursor_field(&fields);
		struct opa_bytes permissions = cursor_field(&fields);
		if (!memchr(permissions.data, 'x', permissions.size))
			continue;
		memmove(ret->items + kept, line.data, line.size);
		kept += line.size;
		ret->items[kept++] = '\n';
	}
	ret->count = kept;
	return NULL;
}

/** start-end permissions offset device inode path */
static bool parse_map(struct opa_bytes line, struct map_record *map)
{
	struct cursor fields = cursor_over(line, false);
	uint64_t end = 0;
	bool sound = parse_number(cursor_until(&fields, '-'), 16, &map->start) &&
		     parse_number(cursor_field(&fields), 16, &end) && cursor_field(&fields).size &&
		     parse_number(cursor_field(&fields), 16, &map->offset) &&
		     cursor_field(&fields).size &&
		     parse_number(cursor_field(&fields), 10, &map->inode);
	struct opa_bytes first_word = cursor_field(&fields);
	map->size = end - map->start;
	map_set_path(map, bytes_at(first_word.data, first_word.size + fields.left));
	return sound;
}

bool running_find_map(struct opa_bytes maps, uint64_t start, struct map_record *ret)
{
	*ret = (struct map_record){ 0 };
	for (struct cursor lines = cursor_over(maps, false); lines.left;)
		if (parse_map(cursor_until(&lines, '\n'), ret) && ret->start == start)
			return true;
	return false;
}

struct opa_error *running_announce_maps(uint32_t pid, uint32_t tid, struct opa_bytes maps,
					struct record_sink sink)
{
	char target[PATH_MAX];
	ssize_t size = readlink(proc_path(tid, "exe").text, target, sizeof(target));
	struct map_record program;
	map_set_path(&program, bytes_at(target, size > 0 ? (size_t)size : 0));

	for (int pass = 0; pass < 2; pass++) {
		for (struct cursor lines = cursor_over(maps, false); lines.left;) {
			struct record record = {
				.kind = RECORD_MAP,
				.mode = MODE_USER,
				.time = (uint64_t)clock_now(CLOCK_MONOTONIC),
				.pid = pid,
				.tid = tid,
			};
			if (parse_map(cursor_until(&lines, '\n'), &record.map) &&
			    bytes_equal(record.map.path, program.path) == (pass == 0))
				TRY(sink.take(sink.context, &record, 0));
		}
	}
	return NULL;
}

static struct opa_error *announce_name(uint32_t pid, uint32_t tid, struct opa_bytes name,
				       struct record_sink sink)
{
	struct record record = { .kind = RECORD_NAME, .pid = pid, .tid = tid };
	record.name.is_present = name.size;
	record.name.text = bytes_at(name.data, name.size - bytes_end_with(name, "\n"));
	return sink.take(sink.context, &record, 0);
}

struct opa_error *running_announce(uint32_t pid, struct record_sink sink)
{
	AUTO_FREE u32_vector threads = { 0 };
	AUTO_FREE char_vector text = { 0 };
	TRY(running_list(pid, &threads));
	bool has_maps = false;
	for (size_t i = 0; i < threads.count; i++) {
		TRY(running_read(threads.items[i], "comm", &text));
		TRY(announce_name(pid, threads.items[i], bytes_in(&text), sink));
		// A main thread that has ended lists none, so the next one is asked.
		if (has_maps)
			continue;
		TRY(running_read_code_maps(threads.items[i], &text));
		TRY(running_announce_maps(pid, threads.items[i], bytes_in(&text), sink));
		has_maps = text.count;
	}
	return NULL;
}

struct opa_error *running_announce_all(struct record_sink sink)
{
	AUTO_FREE u32_vector processes = { 0 };
	TRY(running_list(0, &processes));
	TRY(announce_name(0, 0, bytes_of(IDLE_TASK_NAME), sink));
	for (size_t i = 0; i < processes.count; i++)
		TRY(running_announce(processes.items[i], sink));
	return NULL;
}
