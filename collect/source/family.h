/*
 * The processes that a recording follows: those of its target and their descendants, with the CPU
 * time that the kernel has charged to them. Records say which are born, and /proc gives the rest.
 */
#ifndef COLLECT_SOURCE_FAMILY_H
#define COLLECT_SOURCE_FAMILY_H

#include "collect/source/sampler.h"
#include "common/intern.h"

/** In nanoseconds. The sum is exact, but the kernel divides it by what it saw at its ticks. */
struct cpu_time {
	int64_t user;
	int64_t kernel;
};

static inline int64_t cpu_time_sum(struct cpu_time time)
{
	return time.user + time.kernel;
}

/** What the kernel keeps for a process. */
struct cpu_account {
	struct cpu_time own;
	struct cpu_time children; ///< Of those that it has waited for.
};

struct member {
	uint32_t pid;
	uint32_t parent;
	bool is_root;	   ///< The target names it.
	bool is_announced; ///< Its name and mappings have gone to the recorder, or will as records.
	bool is_measured;  ///< If not, its next account is a starting point.
	bool is_gone;	   ///< It has been waited for.
	uint32_t ended_threads;
	int64_t charged;	    ///< Its own CPU time during the recording, up to measured_at.
	int64_t born_at;	    ///< 0 if no record has said.
	int64_t measured_at;	    ///< Or when it was born.
	int64_t last_exit;	    ///< When one of its threads last ended.
	int64_t gone_at;	    ///< When it was found to have gone.
	struct cpu_account account; ///< As far as it has been added to the family's.
};

struct family {
	const struct target *target;
	struct intern members;	 ///< Parents come before their children.
	struct cpu_time charged; ///< To all of them since the first measurement. It may lag.
	uint64_t ended_threads;
	bool is_measured;
	struct member reaper; ///< This process, which waits for a command.
};

/** Starts with the target's processes and their present descendants. Borrows @p target. */
struct opa_error *family_create(const struct target *target, struct family **ret);
void family_destroy(struct family *family);

static inline struct member *family_member(const struct family *family, uint32_t index)
{
	return intern_row(&family->members, index);
}

/** The member with this id, or NULL. */
struct member *family_find(const struct family *family, uint32_t pid);

/** Whether a member is recorded. The others are followed only since they inherit events. */
bool family_records(const struct family *family, const struct member *member);

/** Looks in /proc for descendants that no record has shown, and adds them at the end. */
struct opa_error *family_search(struct family *family);

/** Takes note of a fork or an exit, which may be of any process. */
struct opa_error *family_observe(struct family *family, const struct record *record);

/** Brings the CPU times up to date, and finds out which members have gone. */
struct opa_error *family_measure(struct family *family);

/** Forgets the members that were found to have gone before @p time. */
void family_sweep(struct family *family, int64_t time);

/** Whether the target's own processes have ended, and a recorded descendant has not. */
bool family_has_survivors(const struct family *family);

/** Sends a signal to a command and its descendants, but for those that have left its session. */
struct opa_error *family_signal(struct family *family, int number);

#endif
