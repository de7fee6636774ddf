/*
 * The processes of a recording that run generated code, each with its code at the time of the
 * current record. A live machine and an import differ only in how they come by a JIT's files.
 */
#ifndef TRACK_JIT_H
#define TRACK_JIT_H

#include "symbols/name/jit_code.h"
#include "track/tasks.h"

/** Whether a JVM's compiled code keeps frame pointers. */
enum jvm_pointers {
	JVM_MAY_KEEP_POINTERS,
	JVM_KEEPS_POINTERS,
	JVM_OMITS_POINTERS,
	JVM_POINTERS_COUNT,
};

/** One program in one process. */
struct jit_process {
	uint32_t pid;
	struct jit_code code;
	void *files;		  ///< For the use of struct jit_files.
	bool runs_generated_code; ///< Or has a child that may. Only then are its files read.
	bool has_own_dump;	  ///< One that is named after it.

	bool is_jvm;
	enum jvm_pointers frame_pointers;

	/** A child has the code that its parent had at the fork, which no file of its own lists. */
	struct jit_process *parent;
	uint64_t fork_time;
	bool has_used_parent;
	unsigned references;
};

/** Each is optional. */
struct jit_files {
	/** The process has mapped the jitdump file in @p map, which announces it. */
	struct opa_error *(*open_dump)(void *context, struct jit_process *process,
				       const struct map_record *map);
	/** Looks for what had been written by @p time; with UINT64_MAX, for the last time. */
	struct opa_error *(*catch_up)(void *context, struct jit_process *process, uint64_t time);
	/** Frees process->files. */
	void (*release)(void *context, struct jit_process *process);
	struct opa_error *(*jvm_pointers)(void *context, uint32_t pid, enum jvm_pointers *ret);
	/** Whether all of @p size bytes could be read from the process as it is now. */
	bool (*read_code)(uint32_t pid, uint64_t address, void *ret, size_t size);
	void *context;
};

struct jit {
	struct opa_profile *profile;
	struct jit_files files;
	struct intern processes;
	uint64_t time; ///< Of the current sample.
	uint32_t pid;  ///< Likewise.
	uint64_t samples;
	/** Those whose stacks met JVM code with no layout, and could not be trusted past it. */
	uint64_t jvm_samples[JVM_POINTERS_COUNT];
	uint64_t doubtful_samples; ///< Of the processes that have ended.
};

/** @p profile is borrowed. */
void jit_init(struct jit *jit, struct opa_profile *profile, struct jit_files files);
void jit_deinit(struct jit *jit);

/** Watches for new programs, for JVMs and for jitdump files. Call before a record is tracked. */
struct opa_error *jit_observe(struct jit *jit, const struct record *record);

/** The process has mapped some, which a child may run though the process itself never does. */
struct opa_error *jit_note_anonymous_code(struct jit *jit, uint32_t pid);

/** Brings the code of @p process up to the current time. Call before unwinding a sample. */
struct opa_error *jit_prepare(struct jit *jit, struct tasks *tasks, struct process *process);

/** Ends a chain of frame pointers where it enters the code of a JVM that keeps none. */
void jit_cut_chain(struct jit *jit, const struct process *process, struct sample_record *sample);

/** Call after making a sample's stack. */
void jit_count_sample(struct jit *jit, const struct process *process, const struct record *record);

/** The process in which an anonymous address has been sampled. */
struct opa_error *jit_sampled_process(struct jit *jit, uint32_t pid, struct jit_process **ret);

/** The process, or NULL if it has shown no sign of a JIT. */
struct jit_process *jit_find_process(const struct jit *jit, uint32_t pid);

/** The code at @p address, or NULL. *process becomes the one that announced it. */
const struct code_range *jit_find_code(struct jit_process **process, uint64_t address);

/** Names a new location in anonymous memory now, or else once its code is announced. */
struct opa_error *jit_name(struct jit *jit, uint32_t pid, struct opa_location *location);

/** Applies what every process had written by @p written_by, as far as the current time allows. */
struct opa_error *jit_catch_up(struct jit *jit, uint64_t written_by);

/** Ends the processes that @p keep rejects, or without it all of them. */
struct opa_error *jit_sweep(struct jit *jit, bool (*keep)(const void *context, uint32_t pid),
			    const void *context);

enum {
	JIT_CAVEAT_COUNT = 3
};

/** The caveats of the samples since the last call. One that does not apply has no amount. */
void jit_take_caveats(struct jit *jit, struct caveat ret[JIT_CAVEAT_COUNT]);

/** Carries on in another profile. The old one must still exist. */
struct opa_error *jit_move(struct jit *jit, struct opa_profile *profile);

#endif
