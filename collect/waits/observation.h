/* What the collector finds out about threads by itself, and sends among the kernel's records. */
#ifndef COLLECT_WAITS_OBSERVATION_H
#define COLLECT_WAITS_OBSERVATION_H

#include "track/record.h"

enum observation_kind {
	// These concern the record's thread.
	OBSERVED_STACK,	  ///< A probe found it blocked.
	OBSERVED_REFUSAL, ///< A probe was not permitted.
	OBSERVED_SUMS,	  ///< A probe read how long it has run, and waited for a CPU.
	OBSERVED_PRESENT, ///< It has been in the target since the record's time.
	OBSERVED_ABSENT,  ///< It has left the cgroup.

	// These concern every thread.
	OBSERVED_PROGRESS,   ///< Every record up to this time has been sent.
	OBSERVED_PAUSE,	     ///< A time without probes begins or ends.
	OBSERVED_LOSS_START, ///< From here to the matching end, records may be missing.
	OBSERVED_LOSS_END,
};

/** Time that is not blocked. */
struct awake_time {
	uint64_t running;
	uint64_t preempted;
};

struct observation {
	enum observation_kind kind;
	bool is_runnable; ///< For OBSERVED_PRESENT.

	uint64_t read_at;	///< A probe's reading lasts from then until the record's time.
	struct awake_time sums; ///< For OBSERVED_SUMS.

	uint64_t program_counter; ///< 0 for a thread of the kernel.
	uint64_t stack_pointer;
	struct opa_bytes user_stack;
	struct opa_bytes kernel_stack; ///< The text of /proc/TID/stack.

	uint64_t interval; ///< The mean time that a wait must now last to be probed.
};

static inline bool observation_concerns_all(const struct record *record)
{
	return record->kind == RECORD_OBSERVATION && record->observation->kind >= OBSERVED_PROGRESS;
}

#endif
