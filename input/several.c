#include "input/several.h"

#include "input/inputs.h"
#include "input/ledger.h"

struct reading {
	const struct import_target *target;
	struct intern ledger;
	sampled_runs runs;
	VECTOR(struct opa_part)
	parts; ///< Kept out of the profile, so that each input's stand alone.
};

static void reading_deinit(struct reading *reading)
{
	intern_deinit(&reading->ledger);
	free(reading->runs.items);
	free(reading->parts.items);
}

static struct opa_error *take_sample(void *context, const struct opa_sample *sample)
{
	struct reading *reading = context;
	TRY(sampled_runs_add(&reading->runs, sample->run));
	return reading->target->sink.take(reading->target->sink.context, sample);
}

static struct opa_error *watch_block(void *context, const struct opa_block *block)
{
	const struct import_target *target = ((struct reading *)context)->target;
	return target->watch_block ? target->watch_block(target->sink.context, block) : NULL;
}

static struct opa_error *set_parts_aside(struct reading *reading)
{
	struct opa_profile *profile = reading->target->profile;
	TRY(vector_append(&reading->parts, opa_parts(profile) + 1, opa_count(profile, OPA_PARTS)));
	profile_clear(profile, OPA_PARTS);
	return NULL;
}

static struct opa_error *read_one(struct reading *reading, const char *path)
{
	struct import_target target = *reading->target;
	target.sink = (struct sample_sink){ take_sample, reading };
	target.watch_block = watch_block;
	reading->runs.count = 0;
	TRY(import_path(path, &target, NULL));

	AUTO_FREE holding_vector holdings = { 0 };
	TRY(parts_complete(target.profile, &reading->runs));
	TRY(holdings_list(target.profile, import_name(path), &holdings));
	TRY(ledger_enter(&reading->ledger, &holdings,
			 "leave one out, or use 'opmerge --skip-duplicates' first"));
	return set_parts_aside(reading);
}

struct opa_error *merge_read_several(const char *const *paths, size_t count,
				     const struct import_target *target)
{
	AUTO(inputs_deinit) struct inputs inputs = { 0 };
	TRY(inputs_add_each(&inputs, paths, count, target->notices));
	if (inputs.paths.count == 1)
		return import_path(inputs.paths.items[0], target, NULL);

	AUTO(reading_deinit) struct reading reading = { .target = target, .ledger = LEDGER_EMPTY };
	TRY(set_parts_aside(&reading));
	for (size_t i = 0; i < inputs.paths.count; i++) {
		progress_show(target->notices->progress, "reading", i, inputs.paths.count);
		TRY(read_one(&reading, inputs.paths.items[i]));
	}
	for (size_t i = 0; i < reading.parts.count; i++)
		TRY(opa_add_part(target->profile, &reading.parts.items[i], NULL));
	return NULL;
}

struct opa_error *merge_check_output(const char *const *paths, size_t count,
				     const char *output_path)
{
	AUTO(inputs_deinit) struct inputs inputs = { 0 };
	AUTO(notices_deinit) struct notices given_when_read = { 0 };
	TRY(inputs_add_each(&inputs, paths, count, &given_when_read));
	return inputs_check_output(&inputs, output_path);
}
