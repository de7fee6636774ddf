#include "collect/live_jit.h"

#include "collect/jvm.h"
#include "collect/source/running.h"
#include "collect/write_times.h"
#include "track/clock.h"
#include "track/task_files.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <sys/uio.h>

/** Before a file that was refused is tried again. */
#define RETRY_INTERVAL NANOSECONDS_PER_SECOND

enum {
	NOTABLE_PER_MILLE = 5
};

/** Where a process's files are: noted early, since a map may be written as it ends. */
struct followed {
	struct file_owner owner;
	int temporary_folder;
	int64_t checked_at;
	int64_t next_try;
	struct stat status; ///< Of the open file, when it was last checked.
	struct write_times *times;
	bool was_rewritten;
};

struct file_name {
	char text[sizeof("perf-4294967295.dump")];
};

static struct file_name file_name(const struct followed *files, bool is_dump)
{
	struct file_name name;
	snprintf(name.text, sizeof(name.text), is_dump ? "jit-%u.dump" : "perf-%u.map",
		 files->owner.inner_pid);
	return name;
}

/** A process that has gone already is taken to have been like the collector. */
static struct opa_error *locate_files(const struct live_jit *live, struct jit_process *process)
{
	if (!process->files) {
		struct followed *files;
		TRY(ALLOCATE(files, 1));
		files->owner = (struct file_owner){ geteuid(), process->pid, live->started };
		files->temporary_folder = -1;
		process->files = files;
	}
	struct followed *files = process->files;
	AUTO_CLOSE int folder =
		open(proc_path(process->pid, "root/tmp").text, O_PATH | O_DIRECTORY | O_CLOEXEC);
	bool is_running = false;
	if (folder >= 0)
		TRY(running_file_owner(process->pid, &files->owner, &is_running));
	if (is_running) {
		close_guard(&files->temporary_folder);
		files->temporary_folder = take_fd(&folder);
	} else if (files->temporary_folder < 0 && running_has_ended(process->pid)) {
		files->temporary_folder = open("/tmp", O_PATH | O_DIRECTORY | O_CLOEXEC);
	}
	return NULL;
}

static uint64_t time_of(void *context, const struct jit_entry *entry)
{
	const struct followed *files = context;
	uint64_t written = write_times_at(files->times, entry->end);
	// A time after the writing of its own record is from some other clock.
	uint64_t latest = (written ?: write_times_start(files->times)) + NANOSECONDS_PER_SECOND;
	if (entry->time && entry->time <= latest)
		return entry->time;
	return written || !files->was_rewritten ? written : write_times_start(files->times);
}

/** Consumes @p fd. */
static struct opa_error *follow(struct live_jit *live, struct jit_process *process, int fd,
				bool is_dump)
{
	struct followed *files = process->files;
	struct jit_code *code = &process->code;
	struct jit_feed *feed;
	TRY(jit_feed_create(fd, is_dump, &feed));
	files->was_rewritten = code->feed && !is_dump;
	write_times_destroy(TAKE(files->times));
	jit_code_follow(code, feed);
	fstat(fd, &files->status);
	// Of several recordings that share the agent, the last to end removes its file.
	if (is_dump && live->removes_dumps)
		flock(fd, LOCK_SH | LOCK_NB);
	if (!live->watcher)
		TRY(write_watcher_create(&live->watcher));
	TRY(write_times_create(live->watcher, fd, &files->times));
	code->clock = (struct jit_clock){ time_of, files };
	code->untimed_until = code->untimed_until ?: write_times_start(files->times);
	// A map that is written afresh lists the code of that moment, and not when it came.
	code->is_late = files->was_rewritten;
	return NULL;
}

static struct opa_error *open_dump(void *context, struct jit_process *process,
				   const struct map_record *map)
{
	TRY(locate_files(context, process));
	const struct followed *files = process->files;
	AUTO(arena_deinit) struct arena arena = { 0 };
	struct opa_bytes path;
	if (running_has_ended(process->pid))
		TRY(arena_copy(&arena, map->path, &path));
	else
		TRY(arena_format(&arena, &path, "/proc/%u/root%.*s", process->pid,
				 BYTES_FORMAT(map->path)));
	AUTO_CLOSE int fd = open_owned_file(AT_FDCWD, path.data, &files->owner);
	struct stat status;
	if (fd < 0 || fstat(fd, &status) != 0 ||
	    (process->code.feed && status.st_ino == files->status.st_ino))
		return NULL;
	return follow(context, process, take_fd(&fd), true);
}

static struct opa_error *try_file(struct live_jit *live, struct jit_process *process, bool is_dump)
{
	struct followed *files = process->files;
	struct stat status;
	if (files->checked_at < files->next_try ||
	    fstatat(files->temporary_folder, file_name(files, is_dump).text, &status, 0) != 0)
		return NULL;
	// The process may have changed its user since it was first seen.
	TRY(locate_files(live, process));
	int fd = open_owned_file(files->temporary_folder, file_name(files, is_dump).text,
				 &files->owner);
	if (fd >= 0)
		return follow(live, process, fd, is_dump);
	if (!is_dump)
		files->next_try = files->checked_at + RETRY_INTERVAL;
	return NULL;
}

/** Most JITs add to their map, but a JVM writes all of it whenever it is asked to. */
static struct opa_error *check_map(struct live_jit *live, struct jit_process *process)
{
	struct followed *files = process->files;
	struct stat now, before = files->status;
	if (fstatat(files->temporary_folder, file_name(files, false).text, &now, 0) != 0)
		return NULL;
	bool is_new = now.st_ino != before.st_ino;
	if (!is_new && (now.st_size != before.st_size ||
			nanoseconds_in(now.st_mtim) != nanoseconds_in(before.st_mtim))) {
		files->status = now;
		TRY(jit_feed_was_rewritten(process->code.feed, now.st_size > before.st_size,
					   &is_new));
	}
	return is_new ? try_file(live, process, false) : NULL;
}

static struct opa_error *catch_up(void *context, struct jit_process *process, uint64_t time)
{
	struct jit_code *code = &process->code;
	if (!process->files && (process->runs_generated_code || process->is_jvm))
		TRY(locate_files(context, process));
	struct followed *files = process->files;
	if (!files || time <= (uint64_t)files->checked_at)
		return NULL;
	files->checked_at = clock_now(CLOCK_MONOTONIC);
	code->is_idle = false;
	if (code->feed && !code->feed->is_dump)
		TRY(check_map(context, process));
	// No mapping announces a dump where /tmp is mounted noexec, or to the kernel module.
	if (!code->feed)
		TRY(try_file(context, process, true));
	if (!code->feed)
		TRY(try_file(context, process, false));
	if (code->feed && time == UINT64_MAX)
		code->feed->is_complete = true;
	return NULL;
}

static void release(void *context, struct jit_process *process)
{
	const struct live_jit *live = context;
	AUTO_FREE struct followed *files = TAKE(process->files);
	if (!files)
		return;
	const struct jit_feed *feed = process->code.feed;
	if (live->removes_dumps && feed && feed->writer == JITDUMP_WRITER_FOR_OPERF &&
	    flock(feed->input.fd, LOCK_EX | LOCK_NB) == 0)
		unlinkat(files->temporary_folder, file_name(files, true).text, 0);
	write_times_destroy(files->times);
	close_guard(&files->temporary_folder);
}

static struct opa_error *jvm_pointers(void *unused, uint32_t pid, enum jvm_pointers *ret)
{
	bool keeps;
	TRY(jvm_has_flag(pid, "PreserveFramePointer", &keeps));
	*ret = keeps ? JVM_KEEPS_POINTERS : JVM_OMITS_POINTERS;
	return NULL;
}

static bool read_code(uint32_t pid, uint64_t address, void *ret, size_t size)
{
	// NOLINTNEXTLINE(performance-no-int-to-ptr): the address is another process's.
	struct iovec here = { ret, size }, there = { (void *)(uintptr_t)address, size };
	return process_vm_readv((pid_t)pid, &here, 1, &there, 1, 0) == (ssize_t)size;
}

void live_jit_init(struct live_jit *live, struct opa_profile *profile, bool removes_dumps)
{
	*live = (struct live_jit){
		.started = clock_now(CLOCK_REALTIME_COARSE) / NANOSECONDS_PER_SECOND,
		.removes_dumps = removes_dumps,
	};
	jit_init(&live->jit, profile,
		 (struct jit_files){ open_dump, catch_up, release, jvm_pointers, read_code, live });
}

void live_jit_deinit(struct live_jit *live)
{
	jit_deinit(&live->jit);
	write_watcher_destroy(live->watcher);
}

struct opa_error *live_jit_poll(struct live_jit *live)
{
	return jit_catch_up(&live->jit, (uint64_t)clock_now(CLOCK_MONOTONIC));
}

static bool is_tracked(const void *tracker, uint32_t pid)
{
	return tracker_knows(tracker, pid);
}

struct opa_error *live_jit_sweep(struct live_jit *live, const struct tracker *tracker)
{
	return jit_sweep(&live->jit, is_tracked, tracker);
}

struct opa_error *live_jit_raise_caveats(struct live_jit *live, struct notices *notices)
{
	struct caveat caveats[JIT_CAVEAT_COUNT];
	jit_take_caveats(&live->jit, caveats);
	for (size_t i = 0; i < JIT_CAVEAT_COUNT; i++)
		if (caveats[i].amount * 1000 > caveats[i].total * NOTABLE_PER_MILLE)
			TRY(notices_caveat(notices, caveats[i], "%s", caveats[i].cause));
	return NULL;
}
