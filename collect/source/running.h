/* Describing tasks that are running already, from /proc, as the records they would have made. */
#ifndef COLLECT_SOURCE_RUNNING_H
#define COLLECT_SOURCE_RUNNING_H

#include "collect/source/sampler.h"
#include "track/task_files.h"

/** For id 0: the idle task, and in a pid namespace every task outside it. */
#define IDLE_TASK_NAME "swapper"

/** Replaces the id of a thread by that of its process, or fails if there is none. */
struct opa_error *running_process_of(pid_t *id);

/** Lists a process's threads, or with pid 0 every process. One that has gone has none. */
struct opa_error *running_list(uint32_t pid, u32_vector *ret);

/** Lists a process's open descriptors, or with pid 0 our own. */
struct opa_error *running_list_descriptors(uint32_t pid, u32_vector *ret);

/** Closes all of this process's higher descriptors. musl has no closefrom(). */
struct opa_error *running_close_descriptors(int last_kept);

/** Whether a process or a thread has this id. True for those that no task can have. */
bool running_exists(uint32_t id);

/** How many context switches the machine has made. */
struct opa_error *running_switches(uint64_t *ret);

/** Whether every thread of a process has ended. */
bool running_has_ended(uint32_t pid);

/** Gives a process's arguments, each followed by a NUL; or if it has none, its name. */
struct opa_error *running_command(uint32_t pid, char_vector *ret);

/** Gives the executable lines of a process's list of mappings, as its thread @p tid sees them. */
struct opa_error *running_read_code_maps(uint32_t tid, char_vector *ret);

/** Finds the mapping that begins at @p start in the text of /proc/PID/maps. */
bool running_find_map(struct opa_bytes maps, uint64_t start, struct map_record *ret);

/** Announces those mappings, the program's first. */
struct opa_error *running_announce_maps(uint32_t pid, uint32_t tid, struct opa_bytes maps,
					struct record_sink sink);

/** Announces a process's name, threads and mappings. */
struct opa_error *running_announce(uint32_t pid, struct record_sink sink);

/** Announces every process. */
struct opa_error *running_announce_all(struct record_sink sink);

#endif
