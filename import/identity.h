/*
 * The identity of an imported run, by which the same data is recognised when it comes twice.
 * See "Runs and their parts" in spec/format.md.
 */
#ifndef IMPORT_IDENTITY_H
#define IMPORT_IDENTITY_H

#include "common/hash.h"
#include "common/intern.h"
#include "import/importer.h"

/** A file that holds all of one run. */
struct whole_run {
	const char *format;
	struct fingerprint content;
	struct opa_run run; ///< All but its id and sampler.
	int64_t duration;
	/**
	 * Set this if the format has no times, so that two real runs can leave equal files. The id
	 * then follows from the file's inode and modification time too. A pipe has only its
	 * content.
	 */
	const struct import_source *file;
};

/** Adds the run and its one part. */
struct opa_error *import_whole_run(struct opa_profile *profile, struct whole_run whole,
				   opa_index *ret);

/**
 * For an export whose comments have named the runs that it came from, and have given their parts.
 * @p exported holds their numbers. Gives the last.
 */
struct opa_error *import_exported_runs(struct opa_profile *profile, struct whole_run whole,
				       const struct intern *exported, opa_index *ret);

/**
 * What a recording's samples say of it, whatever tool has rewritten or cut its file. Zeroed means
 * that none has been seen.
 */
struct sample_identity {
	uint64_t sum;
	struct identifying_sample {
		uint64_t time;
		uint64_t address;
		uint64_t thread;
	} first, earliest;
};

struct fingerprint sample_fingerprint(struct identifying_sample sample);

/** Call in the order of the file. A sample with no time says nothing. */
void sample_identity_add(struct sample_identity *identity, struct identifying_sample sample);

/** Adds the run's rows of OPA_ORIGINS. */
struct opa_error *sample_identity_store(const struct sample_identity *identity,
					struct opa_profile *profile, opa_index run);

#endif
