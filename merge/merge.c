#include "merge/merge.h"

static struct opa_error *open_input(void *context, struct import_target *ret)
{
	const struct merge *merge = context;
	struct summing *summing;
	TRY(ALLOCATE(summing, 1));
	ret->sink = (struct sample_sink){ summing_take_sample, summing };
	TRY(summing_init(summing, merge->keep));
	ret->profile = summing->profile;
	ret->reader_flags = merge->keep & KEEP_TIME ? 0 : OPA_SKIP_TIMES;
	return NULL;
}

static void close_input(const struct import_target *target)
{
	struct summing *summing = target->sink.context;
	if (summing)
		summing_deinit(summing);
	free(summing);
}

static struct opa_error *sum_input(void *context, const struct loaded_input *input)
{
	struct merge *merge = context;
	if (!input->notices.damaged && !input->has_measurements)
		TRY(notices_warn(merge->result.notices, "%s holds no samples", input->name));
	merge->summed += input->notices.damaged || input->has_measurements ||
			 opa_count(input->target.profile, OPA_RUNS);
	struct opa_error *error = summing_add_to(input->target.sink.context, merge->result.profile);
	return error ? error_prefix(error, "cannot add %s", input->name) : NULL;
}

struct opa_error *merge_init(struct merge *merge, struct merge_options *options,
			     const struct inputs *inputs, struct notices *notices)
{
	merge->keep = options->keep;
	merge->result =
		(struct rewrite){ .program = "opmerge", .notices = notices, .is_thorough = true };
	TRY(rewrite_init(&merge->result));
	struct reader_options reading = {
		.consumer = { .open = open_input,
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
