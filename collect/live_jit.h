/* Finding and following the perf maps and jitdump files of running processes. */
#ifndef COLLECT_LIVE_JIT_H
#define COLLECT_LIVE_JIT_H

#include "common/notices.h"
#include "track/jit.h"
#include "track/tracker.h"

struct live_jit {
	struct jit jit;		       ///< For the tracker.
	struct write_watcher *watcher; ///< Made when it is first needed.
	int64_t started;	       ///< In seconds since 1970.
	bool removes_dumps;
};

/**
 * @p profile is borrowed, and @p live must not move. With @p removes_dumps, the files that the JVM
 * agent wrote for `operf --java` are removed once they have been read.
 */
void live_jit_init(struct live_jit *live, struct opa_profile *profile, bool removes_dumps);
void live_jit_deinit(struct live_jit *live);

/** Reads what has been written since the last call. */
struct opa_error *live_jit_poll(struct live_jit *live);

/** Lets go of the processes that @p tracker has let go of, after a last look at their files. */
struct opa_error *live_jit_sweep(struct live_jit *live, const struct tracker *tracker);

/** Raises the caveats of the samples since the last call. */
struct opa_error *live_jit_raise_caveats(struct live_jit *live, struct notices *notices);

#endif
