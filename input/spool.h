/* Samples that wait to be written. Past the first block they are in a temporary file. */
#ifndef INPUT_SPOOL_H
#define INPUT_SPOOL_H

#include "common/vector.h"
#include "format/model.h"

#include <stdio.h>

enum {
	SAMPLES_IN_BLOCK = 1 << 16
};

/** Zeroed means empty. */
struct spool {
	VECTOR(struct opa_sample) latest;
	FILE *file;
	uint64_t count;
};

void spool_deinit(struct spool *spool);

struct opa_error *spool_add(struct spool *spool, const struct opa_sample *sample);

/** Gives every sample to @p sink, in order. Add none afterwards. */
struct opa_error *spool_replay(const struct spool *spool, struct sample_sink sink);

#endif
