/*
 * The Go callers of C code, where a sample does not have them.
 *
 * C runs on the thread's own stack, so the copy lacks the goroutine's. The kernel's chain reaches
 * that only if the C code has left the frame pointer alone, and optimised code seldom does. The
 * goroutine's stack is then read from the process, which by that time has moved on. So callers
 * serve only if they were read both before and after the sample, and no others in between. If
 * the program has another call that would look the same from C, many readings must agree first. A
 * place on the stack where they keep changing must agree for ever longer, and its samples stay cut.
 */
#ifndef TRACK_CGO_CALLERS_H
#define TRACK_CGO_CALLERS_H

#include "track/go_call_sites.h"
#include "track/record.h"
#include "track/walk.h"

/** Zeroed means that nothing has been read. */
struct cgo_callers {
	struct intern places;
	struct string_pool chains;
	struct go_call_sites sites;
};

void cgo_callers_deinit(struct cgo_callers *callers);

/**
 * For a walk of a live process that stands in runtime.asmcgocall. Gives the chain that the kernel
 * would have found from there, until the next call; or an empty one.
 */
struct opa_error *cgo_callers_find(struct cgo_callers *callers, const struct walk *walk,
				   const struct record *record, struct cursor *ret);

#endif
