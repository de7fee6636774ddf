#include "convert/info/survey.h"

#include "input/bins.h"
#include "input/reader.h"

static struct opa_error *fit_totals(struct survey *survey)
{
	TRY(vector_resize(&survey->by_run, (size_t)opa_count(survey->profile, OPA_RUNS) + 1));
	TRY(vector_resize(&survey->by_event, (size_t)opa_count(survey->profile, OPA_EVENTS) + 1));
	return vector_resize(&survey->by_image, (size_t)opa_count(survey->profile, OPA_IMAGES) + 1);
}

static struct opa_error *count_sample(void *context, const struct opa_sample *sample)
{
	struct survey *survey = context;
	const struct opa_profile *profile = survey->profile;
	opa_index image = opa_locations(profile)[opa_stacks(profile)[sample->stack].location].image;
	TRY(fit_totals(survey));
	TRY(coverage_add(&survey->coverage, profile, sample));
	TRY(inventory_add_sample(&survey->inventory, profile, sample));
	TRY(checked_add(&survey->samples, sample->count));
	TRY(checked_add(&survey->by_run.items[sample->run].count, sample->count));
	TRY(checked_add(&survey->by_image.items[image].count, sample->count));
	TRY(checked_add(&survey->by_event.items[sample->event].count, sample->count));
	return checked_add(&survey->by_event.items[sample->event].weight, sample->weight);
}

/** A sound archive is described even if its bins weigh more than any report could add up. */
static struct opa_error *count_bins(struct survey *survey, const char *name,
				    struct notices *notices)
{
	struct opa_error *error =
		bins_to_samples(survey->profile, (struct sample_sink){ count_sample, survey });
	if (!error || error->kind != OPA_ERROR_LIMIT)
		return error;
	opa_error_destroy(error);
	return notices_warn(notices, "%s: its histograms are too large to be counted", name);
}

static struct opa_error *measure_block(void *context, const struct opa_block *block)
{
	struct survey *survey = context;
	survey->blocks++;
	survey->bytes += (int64_t)block->stored_size;
	for (enum opa_table table = 0; table < OPA_TABLE_COUNT; table++) {
		struct table_size *size = &survey->tables[table];
		uint64_t inflated = block->table_sizes[table];
		size->rows += block->table_rows[table];
		size->inflated += (int64_t)inflated;
		size->stored +=
			(int64_t)(block->stored_size * inflated / (block->inflated_size ?: 1));
	}
	if (!block->writer.size)
		return NULL;
	survey->segments++;
	return opa_text_add(survey->profile, block->writer, &survey->writer);
}

static struct opa_error *note_input(void *context, const struct loaded_input *input)
{
	struct survey *survey = context;
	bool agrees = !survey->inventory.inputs.count || survey->format == input->format;
	survey->format = agrees ? input->format : NULL;
	return inventory_add_input(&survey->inventory, input);
}

struct opa_error *survey_take(struct survey *survey, const struct inputs *inputs, bool verify,
			      struct file_search *search, struct notices *notices)
{
	TRY(opa_profile_create(&survey->profile));
	survey->coverage = (struct coverage){ .search = search, .follows_stacks = true };
	struct import_target target = {
		.profile = survey->profile,
		.sink = { count_sample, survey },
		.search = search,
		.notices = notices,
		.reader_flags = OPA_READ_AHEAD | (verify ? 0 : OPA_SKIP_ATTACHMENTS),
		.watch_block = measure_block,
	};
	struct shared_reading reading = { &target, .allows_repeats = true, .inspect = note_input };
	TRY(inputs_read_into(inputs, &reading));
	survey->name = inputs->paths.count == 1 ? inputs->paths.items[0] : NULL;
	TRY(count_bins(survey, survey->name ?: "an input", notices));
	// Bins are shared out only now, so with several inputs it is open whose they are.
	if (survey->name)
		survey->inventory.inputs.items[0].samples = survey->samples;
	survey->damaged = notices->damaged;
	survey->verified = verify && !notices->damaged;

	TRY(fit_totals(survey));
	for (opa_index i = 1; i <= opa_count(survey->profile, OPA_PARTS); i++) {
		const struct opa_part *part = &opa_parts(survey->profile)[i];
		TRY(checked_add(&survey->by_run.items[part->run].duration, part->duration));
	}
	struct caveat_request request = {
		.profile = survey->profile,
		.coverage = &survey->coverage,
		.shows_shares = true,
		.shows_callers = survey->coverage.has_callers,
		.was_read_damaged = notices->damaged,
	};
	return caveat_list_make(&request, &survey->caveats);
}

void survey_deinit(struct survey *survey)
{
	opa_profile_destroy(survey->profile);
	inventory_deinit(&survey->inventory);
	coverage_deinit(&survey->coverage);
	caveat_list_deinit(&survey->caveats);
	free(survey->by_run.items);
	free(survey->by_event.items);
	free(survey->by_image.items);
}
