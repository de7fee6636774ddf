#include "merge/merge.h"

#include "input/filter.h"

/** What reads one input. */
struct merge_input {
	struct summing summing;
	struct input_filter *filter; ///< NULL if all is merged.
	struct sample_sink first;    ///< Of those two.
};

static struct opa_error *take_sample(void *context, const struct opa_sample *sample)
{
	const struct merge_input *input = context;
	return input->first.take(input->first.context, sample);
}

static struct opa_error *open_input(void *context, struct import_target *ret)
{
	const struct merge *merge = context;
	struct merge_input *input;
	TRY(ALLOCATE(input, 1));
	ret->sink = (struct sample_sink){ take_sample, input };
	TRY(summing_init(&input->summing, merge->keep));
	struct import_target target = {
		.profile = input->summing.profile,
		.sink = { summing_take_sample, &input->summing },
		.reader_flags = merge->keep & KEEP_TIME ? 0 : OPA_SKIP_TIMES,
	};
	if (merge->selection)
		TRY(input_filter_create(merge->selection, &target, &input->filter));
	input->first = target.sink;
	ret->profile = target.profile;
	ret->reader_flags = target.reader_flags;
	return NULL;
}

static void close_input(const struct import_target *target)
{
	struct merge_input *input = target->sink.context;
	if (!input)
		return;
	input_filter_destroy(input->filter);
	summing_deinit(&input->summing);
	free(input);
}

static struct opa_error *filter_input(void *context, const struct loaded_input *loaded)
{
	const struct merge *merge = context;
	struct merge_input *input = loaded->target.sink.context;
	if (!input->filter)
		return NULL;
	TRY(input_filter_finish(input->filter, loaded, merge->result.notices));
	return summing_add_chosen_runs_to(&input->summing, merge->result.profile);
}

static struct opa_error *sum_input(void *context, const struct loaded_input *loaded)
{
	struct merge *merge = context;
	struct merge_input *input = loaded->target.sink.context;
	if (!loaded->notices.damaged && !loaded->has_measurements)
		TRY(notices_warn(merge->result.notices, "%s holds no samples", loaded->name));
	merge->summed += loaded->notices.damaged || loaded->has_measurements ||
			 opa_count(loaded->target.profile, OPA_RUNS);
	struct opa_error *error =
		input->filter ? summing_add_chosen_to(&input->summing, merge->result.profile)
			      : summing_add_to(&input->summing, merge->result.profile);
	return error ? error_prefix(error, "cannot add %s", loaded->name) : NULL;
}

struct opa_error *merge_init(struct merge *merge, struct merge_options *options,
			     const struct inputs *inputs, struct notices *notices)
{
	merge->keep = options->keep;
	merge->selection = options->selection;
	merge->result =
		(struct rewrite){ .program = "opmerge", .notices = notices, .is_thorough = true };
	TRY(rewrite_init(&merge->result));
	struct reader_options reading = {
		.consumer = { .open = open_input,
			      .inspect = filter_input,
			      .take = sum_input,
			      .close = close_input,
			      .context = merge },
		.search = &options->search,
		.notices = notices,
		.threads = options->threads,
		.keep_going = options->keep_going,
		.refuses_repeats = true,
		.activity = "merging",
		.remedy = "add --skip-duplicates, which leaves out only what the others hold",
		.later = &merge->result.later,
	};
	return input_reader_create(inputs, &reading, &merge->reader);
}

void merge_deinit(struct merge *merge)
{
	input_reader_destroy(merge->reader);
	rewrite_deinit(&merge->result);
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

struct opa_error *merge_sum(struct merge *merge)
{
	struct summing rules = { .keep = merge->keep };
	AUTO(copier_deinit) struct copier result = summing_copier(&rules, merge->result.profile);
	TRY(input_reader_read(merge->reader, &result));
	return check_totals(merge->result.profile);
}
