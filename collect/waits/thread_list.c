#include "collect/waits/thread_list.h"

#include "collect/source/family.h"
#include "collect/source/running.h"
#include "common/input.h"
#include "common/path.h"

#include <dirent.h>

static struct opa_error *add_process(uint32_t pid, struct intern *tids)
{
	AUTO_FREE u32_vector threads = { 0 };
	TRY(running_list(pid, &threads));
	for (size_t i = 0; i < threads.count; i++)
		TRY(intern_add(tids, &threads.items[i], &(uint32_t){ 0 }));
	return NULL;
}

static struct opa_error *add_listed(const char *folder, const char *name, struct intern *tids)
{
	AUTO_FREE char *path = NULL;
	AUTO_FREE char_vector text = { 0 };
	TRY(path_join(folder, name, &path));
	TRY(read_optional_file(path, &text));
	uint64_t tid;
	for (struct cursor lines = cursor_over(bytes_in(&text), false); lines.left;)
		if (parse_number(cursor_until(&lines, '\n'), 10, &tid) && tid)
			TRY(intern_add(tids, &(uint32_t){ (uint32_t)tid }, &(uint32_t){ 0 }));
	return NULL;
}

/** Events see the cgroups below theirs too. The two versions name the list differently. */
// NOLINTNEXTLINE(misc-no-recursion): a path's greatest length bounds it.
static struct opa_error *add_cgroup(const char *path, struct intern *tids)
{
	TRY(add_listed(path, "cgroup.threads", tids));
	TRY(add_listed(path, "tasks", tids));
	DIR *folder = opendir(path);
	struct opa_error *error = NULL;
	for (const struct dirent *entry; folder && !error && (entry = readdir(folder));) {
		AUTO_FREE char *child = NULL;
		if (entry->d_type == DT_DIR && strcmp(entry->d_name, ".") != 0 &&
		    strcmp(entry->d_name, "..") != 0)
			error = path_join(path, entry->d_name, &child) ?: add_cgroup(child, tids);
	}
	if (folder)
		closedir(folder);
	return error;
}

/** The kernel asks for the same right here as for events. Without them a thread seems asleep. */
static bool may_be_watched(uint32_t pid)
{
	char first;
	return readlink(proc_path(pid, "exe").text, &first, 1) >= 0 || errno != EACCES;
}

struct opa_error *thread_list_read(const struct sampling *sampling, struct intern *tids)
{
	const struct family *family = sampling->family;
	if (sampling->target.cgroup)
		return add_cgroup(sampling->target.cgroup, tids);
	for (uint32_t i = 1; family && i <= family->members.count; i++) {
		const struct member *member = family_member(family, i);
		if (!member->is_gone && family_records(family, member) &&
		    (member->is_root || may_be_watched(member->pid)))
			TRY(add_process(member->pid, tids));
	}
	AUTO_FREE u32_vector processes = { 0 };
	if (!family)
		TRY(running_list(0, &processes));
	for (size_t i = 0; i < processes.count; i++)
		TRY(add_process(processes.items[i], tids));
	return NULL;
}

struct opa_error *thread_list_describe(uint32_t tid, struct listed_thread *ret)
{
	AUTO_FREE char_vector status = { 0 };
	TRY(running_read(tid, "status", &status));
	struct opa_bytes state = running_status_value(bytes_in(&status), "State");
	uint64_t pid;
	bool is_alive = parse_number(running_status_value(bytes_in(&status), "Tgid"), 10, &pid) &&
			!bytes_start_with(state, "Z") && !bytes_start_with(state, "X");
	*ret = (struct listed_thread){ is_alive ? (uint32_t)pid : 0, bytes_start_with(state, "R") };
	return NULL;
}
