/* The processes and threads of a recording as they are now, and their rows in the profile. */
#ifndef TRACK_TASKS_H
#define TRACK_TASKS_H

#include "common/intern.h"
#include "track/image_finder.h"

struct process {
	uint32_t pid;
	uint32_t parent_pid;
	uint32_t name; ///< In tasks.names, like the names of threads and the labels of regions.
	struct mapped_image application;
	uint32_t alias; ///< The path of the link that it was started through, or 0.
	uint64_t start_time;
	address_space space;
	uint64_t space_version; ///< Unique to these regions of this process.
	opa_index row;
	bool was_gone; ///< At the last sweep.

	/** An exec has begun, and the program is not mapped yet. Its samples wait until it is. */
	bool in_exec;
	VECTOR(struct opa_sample) waiting;

	/** A renaming that the next mappings may show to have been an exec. */
	struct {
		bool possible;
		uint32_t name;
		struct mapped_image program; ///< The first file mapped since.
		uint64_t time;
	} unmarked_exec;
};

struct thread {
	uint32_t tid;
	uint32_t pid;
	uint32_t name;
	bool exited;
	bool was_gone;
	uint64_t start_time;
	opa_index row;
	opa_index process_row; ///< What the row was made under.
};

struct tasks {
	struct opa_profile *profile;
	opa_index run;
	struct image_set *images;
	const struct image_finder *finder; ///< Needed only for pending images.
	struct jit *jit;		   ///< May be NULL.

	struct intern processes;
	struct intern threads;
	struct string_pool names;
	struct process kernel; ///< Only its address space is used.
	uint64_t last_version;
};

void tasks_init(struct tasks *tasks, struct opa_profile *profile, opa_index run,
		struct image_set *images);
void tasks_deinit(struct tasks *tasks);

/** Finds a process, or adds an empty one, which may move the others. */
struct opa_error *tasks_process(struct tasks *tasks, uint32_t pid, struct process **ret);

/** Finds a thread of @p process, or adds one under the process's name. */
struct opa_error *tasks_thread(struct tasks *tasks, const struct process *process, uint32_t tid,
			       struct thread **ret);

/** Call after any change to a process's regions. */
static inline void tasks_space_changed(struct tasks *tasks, struct process *process)
{
	process->space_version = ++tasks->last_version;
}

/** Rows are added only when they are asked for, so tasks without samples cost no space. */
struct opa_error *tasks_process_row(struct tasks *tasks, struct process *process, opa_index *ret);
struct opa_error *tasks_thread_row(struct tasks *tasks, struct process *process, uint32_t tid,
				   opa_index *ret);

/** The row of a region's image, which is completed first if it is pending. */
struct opa_error *tasks_image_row(struct tasks *tasks, struct region *region, opa_index *ret);

/** Makes the process, and its threads and mappings, get new rows when next asked. */
void tasks_forget_rows(struct tasks *tasks, struct process *process);

/** Removes the tasks that do not exist, and did not at the last sweep; then sweeps the images. */
void tasks_sweep(struct tasks *tasks, bool (*exists)(uint32_t id));

#endif
