/* Making samples of headings and frames, with the run and the threads that they belong to. */
#ifndef IMPORT_PERF_SCRIPT_SAMPLES_H
#define IMPORT_PERF_SCRIPT_SAMPLES_H

#include "import/identity.h"
#include "import/perf_script/header.h"
#include "import/perf_script/stacks.h"

/** It lacks a stack, and the address of that stack's leaf. */
struct waiting_sample {
	struct opa_sample sample;
	struct identifying_sample identifying;
};

struct script_samples {
	const struct import_source *source;
	const struct import_target *target;
	struct script_header header;
	struct script_stacks stacks; ///< Takes the current sample's frames.

	/** What the current heading said. Its own texts do not last, so the next two stand for
	 * them. */
	struct script_heading heading;
	opa_text name;
	struct script_event event;

	struct waiting_sample waiting[MAX_CHAINS]; ///< Those of the chains in `stacks`.

	bool has_run;  ///< From when the first sample is whole.
	opa_index run; ///< 0 in an export of several runs.
	struct intern threads, processes;
	struct sample_identity identity;
	uint64_t earliest, latest;
	int64_t lost;
};

struct script_samples script_samples_for(const struct import_source *source,
					 const struct import_target *target);
void script_samples_deinit(struct script_samples *samples);

struct opa_error *script_samples_begin(struct script_samples *samples,
				       const struct script_heading *heading);

/** Ends the sample that was begun. @p has_chain: its frames had lines of their own. */
struct opa_error *script_samples_end(struct script_samples *samples, bool has_chain);

/** Delivers the samples that have ended, whose stacks must have been built. */
struct opa_error *script_samples_deliver(struct script_samples *samples);

/** Stores what is known only at the end. Any further samples are of another run. */
struct opa_error *script_samples_finish(struct script_samples *samples);

#endif
