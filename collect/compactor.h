/* Compacting finished files one after another, on a thread, so that sampling does not pause. */
#ifndef COLLECT_COMPACTOR_H
#define COLLECT_COMPACTOR_H

#include "collect/compaction.h"
#include "common/notices.h"
#include "common/task.h"
#include "common/vector.h"

#include <stdatomic.h>

/** Set the notices and zero the rest. A failure costs only space, so it is a warning. */
struct compactor {
	struct notices *notices;
	uint64_t saved; ///< Bytes, by the last file that was done.

	VECTOR(struct finished_file) waiting;
	struct finished_file current; ///< Its path is NULL if there is none.
	struct task task;
	atomic_bool is_done;
};

/** Waits for the current file, and leaves the others as they are. */
void compactor_deinit(struct compactor *compactor);

/** Adds @p file, which is now at @p path. */
struct opa_error *compactor_add(struct compactor *compactor, struct finished_file file,
				const char *path);

/** Starts on the next file if it can. It does not wait. */
struct opa_error *compactor_step(struct compactor *compactor);

/** Waits until every file is done. */
struct opa_error *compactor_finish(struct compactor *compactor);

#endif
