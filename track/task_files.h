/* The files of a task that is running on this machine: those in /proc, and those of its JIT. */
#ifndef TRACK_TASK_FILES_H
#define TRACK_TASK_FILES_H

#include "common/bytes.h"
#include "common/vector.h"

#include <sys/types.h>

struct proc_path {
	char text[64];
};

struct proc_path proc_path(uint32_t tid, const char *name);

/** Gives the whole of /proc/TID/NAME; nothing if the task has gone or may not be looked at. */
struct opa_error *running_read(uint32_t tid, const char *name, char_vector *ret);

/** The value of a "Key:" line in the text of /proc/TID/status. */
struct opa_bytes running_status_value(struct opa_bytes status, const char *key);

/** A field of the text of /proc/TID/stat, counting from 0 at the state; and the thread's name. */
struct opa_bytes running_stat_field(struct opa_bytes stat, unsigned field, struct opa_bytes *name);

/** What shows that a file, such as a perf map, is a certain process's own. */
struct file_owner {
	uid_t user;
	uint32_t inner_pid; ///< As the process knows it, in a container too.
	int64_t started;    ///< In seconds since 1970. An older file was left by another process.
};

/** If the process has gone, @p ret is left as it was. */
struct opa_error *running_file_owner(uint32_t pid, struct file_owner *ret, bool *is_running);

/** Like openat() for reading, but gives -1 unless it is a regular file that @p owner wrote. */
int open_owned_file(int folder, const char *path, const struct file_owner *owner);

#endif
