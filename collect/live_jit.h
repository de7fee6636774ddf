/*
 * Naming the anonymous code of running processes, as their JIT compilers announce it.
 *
 * The first code at an address is named by a symbol. Code that takes its place later is named by
 * the frame of each new location instead, so that earlier samples keep their names.
 */
#ifndef COLLECT_LIVE_JIT_H
#define COLLECT_LIVE_JIT_H

#include "common/notices.h"
#include "track/tracker.h"

struct live_jit;

/** @p profile is borrowed. */
struct opa_error *live_jit_create(struct opa_profile *profile, struct live_jit **ret);
void live_jit_destroy(struct live_jit *jit);
DEFINE_GUARD(live_jit)

/** Watches for new programs, and for the mapping by which a jitdump file is announced. */
struct opa_error *live_jit_observe(struct live_jit *jit, const struct record *record);

/** Names a location in anonymous memory now, or else once its code is announced. */
struct opa_error *live_jit_name(struct live_jit *jit, uint32_t pid, struct opa_location *location);

/** Reads what has been written since the last call, and tells @p tracker of reused addresses. */
struct opa_error *live_jit_poll(struct live_jit *jit, struct tracker *tracker,
				struct notices *notices);

/** Lets go of the processes that @p tracker has let go of, after one more poll. */
void live_jit_sweep(struct live_jit *jit, const struct tracker *tracker);

/** Carries on in another profile. The old one must still exist. */
struct opa_error *live_jit_move(struct live_jit *jit, struct opa_profile *profile);

#endif
