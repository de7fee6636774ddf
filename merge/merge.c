#include "merge/merge.h"

#include "common/cursor.h"
#include "config.h"
#include "merge/duplicates.h"

#include <sys/stat.h>

enum {
	DUPLICATES_NAMED = 10,
	/** A result with fewer stacks takes only a moment at the level that gains a tenth on names.
	 */
	FEW_STACKS = 300000,
	HIGH_LEVEL = 19,
};

struct merge {
	const struct merge_options *options;
	struct notices *notices;
	VECTOR(struct staged_input) inputs;
	VECTOR(struct candidate) candidates; ///< By input, while duplicates are sought.

	struct opa_profile *total;
	struct intern ledger;
	size_t summed;
};

struct opa_error *merge_create(const struct merge_options *options, const struct inputs *inputs,
			       struct notices *notices, struct merge **ret)
{
	AUTO(merge_guard) struct merge *merge = NULL;
	TRY(ALLOCATE(merge, 1));
	*merge = (struct merge){ options, notices, .ledger = LEDGER_EMPTY };
	for (size_t i = 0; i < inputs->paths.count; i++)
		TRY(vector_push(&merge->inputs,
				(struct staged_input){ .path = inputs->paths.items[i] }));
	TRY(opa_profile_create(&merge->total));
	*ret = TAKE(merge);
	return NULL;
}

void merge_destroy(struct merge *merge)
{
	if (!merge)
		return;
	for (size_t i = 0; i < merge->inputs.count; i++)
		stage_destroy(merge->inputs.items[i].stage);
	free(merge->inputs.items);
	for (size_t i = 0; i < merge->candidates.count; i++)
		free(merge->candidates.items[i].holdings.items);
	free(merge->candidates.items);
	opa_profile_destroy(merge->total);
	intern_deinit(&merge->ledger);
	free(merge);
}

const char *merge_input(const struct merge *merge, size_t index)
{
	return index < merge->inputs.count ? merge->inputs.items[index].path : NULL;
}

static struct opa_error *read_inputs(struct merge *merge,
				     struct opa_error *(*take)(void *, size_t, struct stage **))
{
	const struct merge_options *options = merge->options;
	struct staging staging = { options->keep, &options->search, options->threads, take, merge };
	return staging_run(&staging, merge->inputs.items, merge->inputs.count);
}

static bool can_be_read_again(const char *path)
{
	struct stat status;
	return strcmp(path, "-") != 0 && stat(path, &status) == 0 &&
	       (S_ISREG(status.st_mode) || S_ISDIR(status.st_mode));
}

static struct opa_error *survey_input(void *context, size_t index, struct stage **stage)
{
	struct merge *merge = context;
	struct staged_input *input = &merge->inputs.items[index];
	if ((*stage)->failure && !merge->options->keep_going)
		return TAKE((*stage)->failure);
	TRY(candidate_describe(*stage, &merge->candidates.items[index]));
	if (!can_be_read_again(input->path))
		input->stage = TAKE(*stage);
	progress_show(merge->notices->progress, "checking", index + 1, merge->inputs.count);
	return NULL;
}

struct opa_error *merge_skip_duplicates(struct merge *merge)
{
	TRY(vector_resize(&merge->candidates, merge->inputs.count));
	progress_show(merge->notices->progress, "checking", 0, merge->inputs.count);
	TRY(read_inputs(merge, survey_input));
	TRY(duplicates_find(merge->candidates.items, merge->candidates.count));

	size_t kept = 0, skipped = 0;
	for (size_t i = 0; i < merge->candidates.count; i++) {
		const struct candidate *candidate = &merge->candidates.items[i];
		struct staged_input *input = &merge->inputs.items[i];
		if (!candidate->found_in) {
			merge->inputs.items[kept++] =
				(struct staged_input){ input->path, TAKE(input->stage) };
			continue;
		}
		stage_destroy(TAKE(input->stage));
		if (++skipped <= DUPLICATES_NAMED)
			TRY(notices_warn(merge->notices, "left out %s, whose data is in %s too",
					 candidate->name, candidate->found_in));
	}
	merge->inputs.count = kept;
	if (skipped <= DUPLICATES_NAMED)
		return NULL;
	return notices_warn(merge->notices, "left out %zu more inputs whose data is in others too",
			    skipped - DUPLICATES_NAMED);
}

static struct opa_error *pass_on_notices(struct merge *merge, const struct stage *stage)
{
	merge->notices->damaged |= stage->notices.damaged;
	for (size_t i = 0; i < stage->notices.warnings.count; i++)
		TRY(notices_warn(merge->notices, "%s", stage->notices.warnings.items[i]));
	if (!stage->notices.damaged && !profile_has_measurements(stage->summing.profile))
		return notices_warn(merge->notices, "%s holds no samples", stage->name);
	return NULL;
}

static struct opa_error *sum_input(void *context, size_t index, struct stage **taken)
{
	struct merge *merge = context;
	struct stage *stage = *taken;
	progress_show(merge->notices->progress, "merging", index, merge->inputs.count);
	if (stage->failure && !merge->options->keep_going)
		return TAKE(stage->failure);
	if (stage->failure)
		return notices_damage(merge->notices, "left out %s: %s", stage->name,
				      stage->failure->message);

	TRY(ledger_enter(&merge->ledger, &stage->holdings,
			 "leave one out, or add --skip-duplicates"));
	TRY(pass_on_notices(merge, stage));
	struct opa_error *error = summing_add_to(&stage->summing, merge->total);
	merge->summed += stage->summing.damaged || opa_count(stage->summing.profile, OPA_RUNS) ||
			 profile_has_measurements(stage->summing.profile);
	return error ? error_prefix(error, "cannot add %s", stage->name) : NULL;
}

/** Each row fits, but a result whose totals do not would be of no use to any report. */
static struct opa_error *check_totals(const struct opa_profile *total)
{
	AUTO_FREE struct opa_sample *by_event = NULL;
	TRY(ALLOCATE(by_event, (size_t)opa_count(total, OPA_EVENTS) + 1));
	for (opa_index i = 1; i <= opa_count(total, OPA_SAMPLES); i++) {
		const struct opa_sample *sample = &opa_samples(total)[i];
		struct opa_sample *sum = &by_event[sample->event];
		struct opa_error *error = checked_add(&sum->count, sample->count)
						  ?: checked_add(&sum->weight, sample->weight);
		if (error)
			return error_prefix(
				error, "too many inputs for the event '%s'",
				opa_text_get(total, opa_events(total)[sample->event].name).data);
	}
	return NULL;
}

struct opa_error *merge_sum(struct merge *merge, size_t *ret)
{
	progress_show(merge->notices->progress, "merging", 0, merge->inputs.count);
	TRY(read_inputs(merge, sum_input));
	*ret = merge->summed;
	return check_totals(merge->total);
}

/** A sum, so that the order of the parts does not show in it. */
static uint64_t segment_id_of(const struct intern *ledger)
{
	uint64_t id = 0;
	for (uint32_t i = 1; i <= ledger->count; i++) {
		const struct holding *part = intern_row(ledger, i);
		struct cursor run = cursor_over(fingerprint_bytes(&part->run), false);
		id += cursor_u64(&run) * (2 * (uint64_t)part->number + 3);
	}
	return id;
}

struct opa_error *merge_write(struct merge *merge, int fd, const char *name)
{
	struct opa_writer_options options = {
		.program = "opmerge " PACKAGE_VERSION,
		.segment_id = segment_id_of(&merge->ledger),
		.level = opa_count(merge->total, OPA_STACKS) < FEW_STACKS ? HIGH_LEVEL : 0,
		.flags = merge->options->threads > 1 ? OPA_WRITE_IN_BACKGROUND : 0,
	};
	progress_show(merge->notices->progress, "writing", 0, 0);
	AUTO(opa_writer_guard) struct opa_writer *writer = NULL;
	TRY(opa_writer_create(fd, name, merge->total, &options, &writer));
	return opa_writer_finish(writer);
}
