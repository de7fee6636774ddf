/* The public library, with the conveniences that this project's own code adds to it. */
#ifndef FORMAT_MODEL_H
#define FORMAT_MODEL_H

#include "common/caveat.h"
#include "common/hash.h"
#include "format/oparchive.h"

#define NANOSECONDS_PER_SECOND INT64_C(1000000000)

/** Of a new archive, which shows command lines and kernel addresses. */
#define ARCHIVE_MODE 0600

/** Where reports and merges put the named code of all JIT compilers. */
#define JIT_IMAGE "[jit]"

/** Where a merge sums the JIT code whose addresses other code had too. */
#define AMBIGUOUS_JIT_IMAGE "[jit-ambiguous]"

/** The kinds of caveat that readers treat in their own ways. */
#define CAVEAT_SELECTION "selection"
#define CAVEAT_STILL_RECORDING "still-recording"

DEFINE_GUARD(opa_profile)
DEFINE_GUARD(opa_lookup)
DEFINE_GUARD(opa_writer)
DEFINE_GUARD(opa_reader)

/** Stores a C string. NULL gives the empty text. */
static inline struct opa_error *profile_add_string(struct opa_profile *profile, const char *string,
						   opa_text *ret)
{
	return opa_text_add(profile, bytes_of(string), ret);
}

/** Whether the image is one process's memory, or a file that `perf inject` made of a function. */
static inline bool image_is_generated(const struct opa_profile *profile, opa_index index)
{
	const struct opa_image *image = &opa_images(profile)[index];
	struct opa_bytes name = bytes_base_name(opa_text_get(profile, image->path));
	// A placeholder such as [unsampled] goes by its path, and is no code at all.
	return (image->kind == OPA_IMAGE_ANONYMOUS && image->identity_kind != OPA_IDENTITY_PATH) ||
	       (bytes_start_with(name, "jitted-") && bytes_end_with(name, ".so"));
}

/** Nanoseconds from the start of the run. Rounding can put the first samples just before that. */
static inline uint64_t run_elapsed(const struct opa_run *run, uint64_t time)
{
	return time > run->start_clock ? time - run->start_clock : 0;
}

/** The date, since 1970, so long after the start of a run that has a date. */
static inline int64_t run_date(const struct opa_run *run, uint64_t elapsed)
{
	int64_t date;
	return __builtin_add_overflow(run->start_time, elapsed, &date) ? INT64_MAX : date;
}

/** Whether a sample's time is known. A merge may have dropped it, and damage may have taken it. */
static inline bool sample_has_time(const struct opa_run *run, const struct opa_sample *sample)
{
	return sample->time || (run->time_resolution && !run->start_clock);
}

/** Whether there is anything to report on. */
static inline bool profile_has_measurements(const struct opa_profile *profile)
{
	return opa_count(profile, OPA_SAMPLES) || opa_count(profile, OPA_ARCS) ||
	       opa_count(profile, OPA_BINS);
}

/**
 * Like opa_add() for each row, but faster in a large table. There are at most INTERN_PREFETCH_ROWS,
 * and the caller vouches for their references. @p ret may not be NULL.
 */
struct opa_error *profile_add_rows(struct opa_profile *profile, enum opa_table table,
				   const void *rows, size_t count, opa_index *ret);

/** The row with the key of @p row, or 0. Not for samples, or for a table that is a tree. */
opa_index profile_find(const struct opa_profile *profile, enum opa_table table, const void *row);

/** Adds every row, without looking for an equal one. The caller vouches for their references. */
struct opa_error *profile_append_stacks(struct opa_profile *profile, const struct opa_stack *stacks,
					size_t count);

/** Like opa_add_stack(), but faster. The caller vouches for its references. */
struct opa_error *profile_add_stack(struct opa_profile *profile, struct opa_stack stack,
				    opa_index *ret);

/** Whether @p stack is, or would be, the row after its parent. Adding it then needs no look-up. */
bool profile_stack_follows_parent(const struct opa_profile *profile, struct opa_stack stack);

/** Gives the stack of @p location alone, which must exist, faster than opa_add() does. */
struct opa_error *profile_add_leaf_stack(struct opa_profile *profile, opa_index location,
					 opa_index *ret);

/** Starts to fetch what adding @p stack will touch. */
void profile_expect_stack(const struct opa_profile *profile, struct opa_stack stack);

/** Fetches all that adding up to INTERN_PREFETCH_ROWS @p stacks will touch. */
void profile_expect_stacks(const struct opa_profile *profile, const struct opa_stack *stacks,
			   size_t count);

/** Makes room for @p count more rows. */
struct opa_error *profile_reserve(struct opa_profile *profile, enum opa_table table, size_t count);

/** About how many bytes the tables take. */
size_t profile_memory(const struct opa_profile *profile);

/** Removes every row of a table of measurements. Nothing refers to those. */
void profile_clear(struct opa_profile *profile, enum opa_table table);

/** The total of one kind of loss, over every run and event. */
struct opa_error *profile_count_losses(const struct opa_profile *profile, enum opa_loss_kind kind,
				       int64_t *ret);

/** Whether no run has any other sampler than @p sampler. */
bool profile_runs_are_from(const struct opa_profile *profile, const char *sampler);

/** Stores what only a collector or an importer knows. @p event is 0 if it holds for all. */
struct opa_error *profile_add_caveat(struct opa_profile *profile, opa_index run, opa_index event,
				     const struct caveat *caveat);

/** The collector stores this with its share. A reader gives it without, if that was not stored. */
static inline struct caveat user_code_only_caveat(void)
{
	return (struct caveat){
		.kind = "user-code-only",
		.cause = "time in the kernel was not sampled",
		.cure = "record as root, or with kernel.perf_event_paranoid=1, and without ':u'",
		.unit = "the CPU time",
	};
}

struct opa_error *profile_add_origin(struct opa_profile *profile, opa_index run,
				     enum opa_origin_kind kind, struct fingerprint id);

/** Where a source of samples delivers them, once it has added the rows that they refer to. */
struct sample_sink {
	struct opa_error *(*take)(void *context, const struct opa_sample *sample);
	void *context;
};

#endif
