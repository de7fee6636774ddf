/*
 * Reading a selection's inputs, and leaving out what its specification does not choose.
 *
 * Most samples are judged as they arrive. One that lacks a fact waits for the end of its input, and
 * with stack: every chosen sample waits for the end of all inputs, when names can be looked up.
 */
#include "input/filter.h"

#include "input/caveat_list.h"
#include "input/chosen_times.h"
#include "input/reader.h"
#include "input/spool.h"
#include "input/stack_filter.h"
#include "input/table_filter.h"

#include <math.h>

/** The samples that wait for names, from this one on, are of this input. */
struct input_start {
	uint64_t sample;
	uint32_t input;
};

struct filtering {
	struct selection *selection;
	struct opa_profile *profile;
	struct sample_sink sink;
	unsigned needs; ///< The facts that the specification or the sink goes by.
	struct judge judge;
	struct selection_record record;
	/** What since: and until: leave, both included. */
	int64_t first_date;
	int64_t last_date;

	struct spool lacking_facts; ///< Of the input that is being read.
	struct spool lacking_names;
	VECTOR(struct input_start) input_starts;
	size_t next_start;
	uint64_t replayed;
	struct stack_filter stacks;

	double judged_by_stack;
	double undecided[FACT_COUNT]; ///< Samples, by the fact that they lacked.
};

static struct filtering filtering_of(struct selection *selection, struct opa_profile *profile)
{
	struct filtering filtering = {
		.selection = selection,
		.profile = profile,
		.needs = selection_needs(selection) | selection->sink_needs,
		.judge = { .selection = selection, .profile = profile },
		.record.tests = selection_tests(selection),
	};
	selection_dates(selection, &filtering.first_date, &filtering.last_date);
	return filtering;
}

static void filtering_deinit(struct filtering *filtering)
{
	judge_deinit(&filtering->judge);
	selection_record_deinit(&filtering->record);
	spool_deinit(&filtering->lacking_facts);
	spool_deinit(&filtering->lacking_names);
	free(filtering->input_starts.items);
	stack_filter_deinit(&filtering->stacks);
}

static struct opa_error *record_verdict(struct filtering *filtering,
					const struct measurement *measurement,
					struct verdict verdict)
{
	filtering->selection->kept_any |= !verdict.failed;
	filtering->selection->dropped_any |= verdict.failed != 0;
	if (verdict.unknown)
		filtering->undecided[__builtin_ctz(verdict.unknown)] +=
			fabs((double)measurement->amount);
	return filtering->record.tests
		       ? selection_record_add(&filtering->record, filtering->profile, measurement,
					      verdict.failed)
		       : NULL;
}

static struct opa_error *judge_row(void *context, const struct measurement *measurement,
				   opa_index callee, bool *ret)
{
	struct filtering *filtering = context;
	struct verdict verdict;
	TRY(judge_measurement(&filtering->judge, measurement, callee, &verdict));
	if (!verdict.failed && filtering->record.tests & STACK_TESTS)
		return error_new(
			OPA_ERROR_USAGE,
			"stack: and stack-exclude: need whole stacks, which OProfile's and gprof's data in %s lacks; 'opreport -c' shows its callers",
			filtering->selection->name);
	*ret = !verdict.failed;
	return record_verdict(filtering, measurement, verdict);
}

struct opa_error *selection_filter_tables(struct selection *selection, struct opa_profile *profile)
{
	AUTO(filtering_deinit) struct filtering filtering = filtering_of(selection, profile);
	return filter_tables(profile, judge_row, &filtering);
}

static struct opa_error *wait_for_names(struct filtering *filtering,
					const struct opa_sample *sample)
{
	struct input_start start = { filtering->lacking_names.count,
				     filtering->selection->facts.input };
	size_t count = filtering->input_starts.count;
	if (!count || filtering->input_starts.items[count - 1].input != start.input)
		TRY(vector_push(&filtering->input_starts, start));
	return spool_add(&filtering->lacking_names, sample);
}

static struct opa_error *judge_sample(void *context, const struct opa_sample *sample)
{
	struct filtering *filtering = context;
	struct measurement measurement = measurement_of_sample(filtering->profile, sample);
	struct verdict verdict = { 0 };
	if (filtering->record.tests)
		TRY(judge_measurement(&filtering->judge, &measurement, measurement.image,
				      &verdict));
	if (!verdict.failed && filtering->record.tests & STACK_TESTS)
		return wait_for_names(filtering, sample);
	TRY(record_verdict(filtering, &measurement, verdict));
	return verdict.failed ? NULL : filtering->sink.take(filtering->sink.context, sample);
}

/** A question about a few minutes leaves out most of a file, so this spares those samples the
 * judge. */
static bool fails_by_date_alone(const struct filtering *filtering, const struct opa_sample *sample)
{
	// The record of any other test needs a verdict on every sample.
	if (filtering->record.tests != TEST_OF_TIME)
		return false;
	const struct opa_run *run = &opa_runs(filtering->profile)[sample->run];
	int64_t date = run_date(run, run_elapsed(run, sample->time));
	return run->start_time && sample_has_time(run, sample) &&
	       (date < filtering->first_date || date > filtering->last_date);
}

static struct opa_error *take_sample(void *context, const struct opa_sample *sample)
{
	struct filtering *filtering = context;
	if (!filtering->record.tests && !filtering->needs) {
		filtering->selection->kept_any = true;
		return filtering->sink.take(filtering->sink.context, sample);
	}
	if (fails_by_date_alone(filtering, sample)) {
		struct measurement outside = { .run = sample->run,
					       .time = sample->time,
					       .amount = sample->count ?: sample->weight };
		return record_verdict(filtering, &outside,
				      (struct verdict){ .failed = TEST_OF_TIME });
	}
	struct measurement measurement = measurement_of_sample(filtering->profile, sample);
	return facts_lacking(filtering->profile, &measurement) & filtering->needs
		       ? spool_add(&filtering->lacking_facts, sample)
		       : judge_sample(filtering, sample);
}

static struct opa_error *finish_input(void *context, const struct loaded_input *input)
{
	struct filtering *filtering = context;
	struct sample_facts *facts = &filtering->selection->facts;
	if (!filtering->lacking_facts.count)
		return NULL;
	AUTO_FREE span_vector spans = { 0 };
	TRY(run_spans_list(filtering->profile, &spans));
	TRY(sample_facts_add_input(facts, filtering->profile, input->name, &spans));
	judge_begin_input(&filtering->judge, &spans, input->notices.damaged);
	AUTO(spool_deinit) struct spool waiting = filtering->lacking_facts;
	filtering->lacking_facts = (struct spool){ 0 };
	TRY(spool_replay(&waiting, (struct sample_sink){ judge_sample, filtering }));
	facts->input = 0;
	return NULL;
}

static struct opa_error *judge_stack(void *context, const struct opa_sample *sample)
{
	struct filtering *filtering = context;
	const struct input_start *next = &filtering->input_starts.items[filtering->next_start];
	if (filtering->next_start < filtering->input_starts.count &&
	    next->sample == filtering->replayed) {
		filtering->selection->facts.input = next->input;
		filtering->next_start++;
	}
	filtering->replayed++;

	struct measurement measurement = measurement_of_sample(filtering->profile, sample);
	struct verdict verdict = stack_filter_judge(&filtering->stacks, filtering->profile, sample);
	filtering->judged_by_stack += fabs((double)measurement.amount);
	TRY(record_verdict(filtering, &measurement, verdict));
	return verdict.failed ? NULL : filtering->sink.take(filtering->sink.context, sample);
}

static struct opa_error *finish_selection(struct filtering *filtering,
					  const struct import_target *target)
{
	struct selection *selection = filtering->selection;
	TRY(filter_tables(filtering->profile, judge_row, filtering));
	if (filtering->lacking_names.count) {
		TRY(stack_filter_prepare(&filtering->stacks, selection, target,
					 &filtering->record));
		TRY(spool_replay(&filtering->lacking_names,
				 (struct sample_sink){ judge_stack, filtering }));
		selection->facts.input = 0;
	}
	return selection_record_store(&filtering->record, selection_chosen_times(selection),
				      filtering->profile);
}

/** A mistyped input passes for the name of an image, and must not be ignored. */
static struct opa_error *check_bare_names(const struct selection *selection,
					  const struct import_target *target)
{
	const struct opa_profile *profile = target->profile;
	const selection_values *names = &selection->tags[TAG_ANY_IMAGE];
	for (size_t i = 0; i < names->count; i++) {
		const struct selection_value *name = &names->items[i];
		bool found = selection_names_any_image(name, profile);
		bool exists = access(name->text, F_OK) == 0;
		const char *problem = exists ? "is a program that has no samples in"
					     : "is neither a file nor an image of";
		// The default session would be taken for the file that was meant.
		bool is_mistyped = selection->reads_default && !exists;
		if (!found && (is_mistyped || (!selection->kept_any && !target->notices->damaged)))
			return error_new(OPA_ERROR_USAGE, "%s %s %s", name->text, problem,
					 selection->name);
		if (!found)
			TRY(notices_warn(target->notices, "%s %s %s", name->text, problem,
					 selection->name));
	}
	return NULL;
}

struct opa_error *selection_check_output(const struct selection *selection, const char *output_path)
{
	AUTO(inputs_deinit) struct inputs inputs = { 0 };
	AUTO(notices_deinit) struct notices given_when_read = { 0 };
	TRY(inputs_add_each(&inputs, selection->paths.items, selection->paths.count,
			    &given_when_read));
	return inputs_check_output(&inputs, output_path);
}

static struct opa_error *warn_of_undecided(const struct filtering *filtering,
					   struct notices *notices)
{
	const char *name = filtering->selection->name;
	for (enum sample_fact fact = 0; fact < FACT_COUNT; fact++) {
		double samples = filtering->undecided[fact];
		if (fact == FACT_CALLERS && is_notable(samples, filtering->judged_by_stack))
			TRY(notices_warn(
				notices,
				"%s: %.1f%% of the samples may have the function among their %s",
				name, 100 * samples / filtering->judged_by_stack,
				fact_explain_lack(fact)));
		else if (fact != FACT_CALLERS && samples > 0)
			TRY(notices_warn(notices,
					 "%s: %.0f samples are left out because they have %s", name,
					 samples, fact_explain_lack(fact)));
	}
	return NULL;
}

/** Leaves a reader nothing to skip that is needed. */
static unsigned reader_flags_for(const struct filtering *filtering, unsigned flags)
{
	if (filtering->needs & (FACT(DATE) | FACT(TIME) | FACT(PROCESS_NAME)))
		flags &= ~(unsigned)OPA_SKIP_TIMES;
	if (filtering->record.tests & STACK_TESTS)
		flags &= ~(unsigned)(OPA_SKIP_CALLERS | OPA_SKIP_ATTACHMENTS);
	return flags;
}

/** Makes @p target pass its samples through @p filtering. */
static void put_before_sink(struct filtering *filtering, struct import_target *target)
{
	filtering->sink = target->sink;
	target->sink = (struct sample_sink){ take_sample, filtering };
	target->watch_block = NULL;
	target->reader_flags = reader_flags_for(filtering, target->reader_flags);
}

struct opa_error *error_nothing_chosen(const struct selection *selection)
{
	return error_new(OPA_ERROR_USAGE,
			 "no sample of %s matches the specification; opinfo lists what it holds",
			 selection->name);
}

/** What was left out of the recording may be the reason, such as all time in the kernel. */
static struct opa_error *explain_no_samples(const struct selection *selection,
					    const struct import_target *target)
{
	struct caveat_request request = { .profile = target->profile,
					  .coverage = &(struct coverage){ 0 } };
	AUTO(caveat_list_deinit) struct caveat_list list = { 0 };
	TRY(caveat_list_make(&request, &list));
	TRY(caveat_list_warn(&list, selection->name, target->notices));
	return import_no_samples(selection->name);
}

struct opa_error *selection_read(struct selection *selection, const struct import_target *target,
				 struct later_content *later)
{
	struct opa_profile *profile = target->profile;
	AUTO(filtering_deinit) struct filtering filtering = filtering_of(selection, profile);
	struct import_target filtered = *target;
	put_before_sink(&filtering, &filtered);
	TRY(file_search_keep(target->search, selection->tree, &target->search->tree));
	AUTO(inputs_deinit) struct inputs inputs = { 0 };
	TRY(inputs_add_each(&inputs, selection->paths.items, selection->paths.count,
			    target->notices));
	TRY(selection_skip_inputs(selection, &inputs));
	if (!inputs.paths.count)
		return error_nothing_chosen(selection);
	struct shared_reading reading = { .target = &filtered,
					  .later = later,
					  .inspect = finish_input };
	TRY(inputs_read_into(&inputs, &reading));
	if (filtering.record.tests)
		TRY(finish_selection(&filtering, target));
	selection->kept_any |= profile_has_measurements(profile);
	TRY(warn_of_undecided(&filtering, target->notices));

	TRY(check_bare_names(selection, target));
	if (selection->kept_any || target->notices->damaged)
		return NULL;
	return selection->dropped_any ? error_nothing_chosen(selection)
				      : explain_no_samples(selection, target);
}

struct input_filter {
	struct selection selection; ///< Borrows all but its facts.
	struct filtering filtering;
};

struct opa_error *input_filter_create(const struct selection *selection,
				      struct import_target *target, struct input_filter **ret)
{
	struct input_filter *filter;
	TRY(ALLOCATE(filter, 1));
	memcpy(filter->selection.tags, selection->tags, sizeof(selection->tags));
	filter->filtering = filtering_of(&filter->selection, target->profile);
	put_before_sink(&filter->filtering, target);
	*ret = filter;
	return NULL;
}

void input_filter_destroy(struct input_filter *filter)
{
	if (!filter)
		return;
	filtering_deinit(&filter->filtering);
	sample_facts_deinit(&filter->selection.facts);
	free(filter);
}

struct opa_error *input_filter_finish(struct input_filter *filter, const struct loaded_input *input,
				      struct notices *notices)
{
	filter->selection.name = input->name;
	TRY(finish_input(&filter->filtering, input));
	TRY(finish_selection(&filter->filtering, &input->target));
	return warn_of_undecided(&filter->filtering, notices);
}
