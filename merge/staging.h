/*
 * Reading inputs side by side, each into a profile of its own. One that fails half way has then
 * touched nothing, and memory holds one input for each thread, however many there are.
 */
#ifndef MERGE_STAGING_H
#define MERGE_STAGING_H

#include "import/importer.h"
#include "input/ledger.h"
#include "merge/summing.h"

/** An input that has been read. */
struct stage {
	const char *name;
	struct opa_error *failure; ///< Why it could not be; if so, ignore all that follows.
	struct summing summing;
	holding_vector holdings;
	struct notices notices;
};

void stage_destroy(struct stage *stage);
DEFINE_GUARD(stage)

struct staged_input {
	const char *path;
	struct stage *stage; ///< If it has been read already. Staging takes it.
};

struct staging {
	unsigned keep; ///< Bits of enum merge_keep.
	const struct file_search *search;
	unsigned threads;
	/** Is given each input in order, never two at once. It may TAKE() the stage. */
	struct opa_error *(*take)(void *context, size_t index, struct stage **stage);
	void *context;
};

/** Stops at the first error that `take` returns. */
struct opa_error *staging_run(const struct staging *staging, struct staged_input *inputs,
			      size_t count);

#endif
