/*
 * The module reports no forks, execs or mappings: each of its samples describes its own task and
 * files. This turns what is new in a sample into the records that the tracker follows.
 */
#ifndef COLLECT_SOURCE_KMOD_RECORDS_H
#define COLLECT_SOURCE_KMOD_RECORDS_H

#include "collect/source/sampler.h"
#include "common/intern.h"
#include "kmod/oparchive_sampler.h"

struct kmod_records {
	struct record_sink sink;
	uint64_t period;
	bool has_stacks;
	struct intern processes;
	uint64_t swept_at;
	uint64_t late_samples; ///< In user code, whose own mapping was looked up late.
};

void kmod_records_init(struct kmod_records *records, const struct sampling *sampling,
		       struct record_sink sink);
void kmod_records_deinit(struct kmod_records *records);

/** Takes one whole sample from the front of @p samples. */
struct opa_error *kmod_next_sample(struct cursor *samples, struct opa_bytes *ret, uint64_t *time);

/** Delivers such a sample. They should come in order of time. */
struct opa_error *kmod_records_take(struct kmod_records *records, struct opa_bytes bytes);

#endif
