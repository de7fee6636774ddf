/* A sampler, a recorder and a file, joined: the recording loop that operf and oprofiled share. */
#ifndef COLLECT_RECORDING_H
#define COLLECT_RECORDING_H

#include "collect/destination.h"
#include "collect/recorder.h"

struct recording;

/** Prepares everything, and leaves no trace if it is destroyed before it starts. */
struct opa_error *recording_create(struct recording_options *options,
				   const struct destination_options *destination,
				   struct notices *notices, struct recording **ret);
void recording_destroy(struct recording *recording);
DEFINE_GUARD(recording)

/** Gives the file its name, and starts sampling. A command must have been started first. */
struct opa_error *recording_start(struct recording *recording);

/** Records for a moment, or until one of @p others, of which there may be two, is readable. */
struct opa_error *recording_step(struct recording *recording, const int *others, size_t count);

/** Writes out all that has been sampled until now. */
struct opa_error *recording_flush(struct recording *recording);

/**
 * Finishes the file, renames it to @p keep_as or with NULL removes it, and carries on in a new
 * one. No sample is lost in between. The old file is compacted while sampling goes on.
 */
struct opa_error *recording_switch_file(struct recording *recording, const char *keep_as);

/** Stops sampling, finishes the file and compacts it. */
struct opa_error *recording_finish(struct recording *recording);

/** The file's name, and what a finished recording holds. */
const char *recording_name(const struct recording *recording);
struct recording_totals recording_totals(const struct recording *recording);

/** With whatever it held before. */
uint64_t recording_file_size(const struct recording *recording);

#endif
