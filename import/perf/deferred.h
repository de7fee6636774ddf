/*
 * Joins call chains whose user part the kernel deferred (`--call-graph fp,defer`).
 *
 * Such a sample ends with a cookie, and the user's frames come in a record of their own when the
 * thread leaves the kernel. Until then the thread's samples and switches are held back, so that
 * they keep their order. Other threads' records go by.
 */
#ifndef IMPORT_PERF_DEFERRED_H
#define IMPORT_PERF_DEFERRED_H

#include "common/intern.h"
#include "track/record.h"

/** Receives each record, with the tag that it was given with. */
typedef struct opa_error *record_receiver(void *context, const struct record *record, uint32_t tag);

struct deferred_chains {
	record_receiver *release;
	void *context;
	struct intern threads;
	size_t held_size;
	char_vector joined;
};

void deferred_chains_init(struct deferred_chains *chains, record_receiver *release, void *context);
void deferred_chains_deinit(struct deferred_chains *chains);

/** Takes records in order of time. Memory is bounded: past that, held stacks go out cut. */
struct opa_error *deferred_chains_take(struct deferred_chains *chains, const struct record *record,
				       uint32_t tag);

/** Releases all that is held. Stacks that lack their user's part are marked as cut. */
struct opa_error *deferred_chains_finish(struct deferred_chains *chains);

#endif
