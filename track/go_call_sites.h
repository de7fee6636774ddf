/* Which calls in a Go program for x86-64 could be taken for one another on a stack. */
#ifndef TRACK_GO_CALL_SITES_H
#define TRACK_GO_CALL_SITES_H

#include "track/code_cache.h"

/** Zeroed means that no program has been read. */
struct go_call_sites {
	struct intern counts;
};

void go_call_sites_deinit(struct go_call_sites *sites);

/**
 * Whether the program has another direct call to the same function as @p call, from a frame of the
 * same size. The first question about a program reads all of its Go code.
 */
struct opa_error *go_call_has_twin(struct go_call_sites *sites, const struct code_cache *cache,
				   const struct code_point *call, bool *ret);

#endif
