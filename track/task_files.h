/* The files of a task that is running on this machine: those in /proc, and those of its JIT. */
#ifndef TRACK_TASK_FILES_H
#define TRACK_TASK_FILES_H

#include "common/bytes.h"
#include "common/vector.h"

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

/**
 * Opens a process's jitdump at @p dump_path, or its perf map if that is NULL, as the process sees
 * it. Gives -1 unless the file is a regular one that the process's owner owns and is no older than
 * the process, and the process had started by @p started_by, in seconds since 1970.
 */
struct opa_error *running_open_jit_file(uint32_t pid, const char *dump_path, int64_t started_by,
					int *ret);

#endif
