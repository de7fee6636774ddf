#include "input/load.h"

#include "common/intern.h"

#include <math.h>

struct loading {
	struct loaded_input *input;
	struct opa_profile *profile;
	struct intern runs; ///< Those that this input is known to have.
	opa_index last_run;
};

static void loading_deinit(struct loading *loading)
{
	intern_deinit(&loading->runs);
}

void loaded_input_deinit(struct loaded_input *input)
{
	opa_error_destroy(input->failure);
	notices_deinit(&input->notices);
	archive_details_deinit(&input->archive);
}

static struct opa_error *note_run(struct loading *loading, opa_index run)
{
	loading->last_run = run;
	return run ? intern_add(&loading->runs, &run, &(uint32_t){ 0 }) : NULL;
}

static struct opa_error *take_sample(void *context, const struct opa_sample *sample)
{
	struct loading *loading = context;
	struct loaded_input *input = loading->input;
	if (sample->run != loading->last_run)
		TRY(note_run(loading, sample->run));
	input->has_measurements = true;
	input->count += (double)sample->count;
	input->weight += (double)sample->weight;
	return input->target.sink.take(input->target.sink.context, sample);
}

static struct opa_error *watch_block(void *context, const struct opa_block *block)
{
	const struct import_target *target = &((struct loading *)context)->input->target;
	return target->watch_block ? target->watch_block(target->sink.context, block) : NULL;
}

static struct opa_error *add_whole_part(struct opa_profile *profile, opa_index run, uint32_t number)
{
	return opa_add_part(profile, &(struct opa_part){ run, number, .copies = 1 }, NULL);
}

/** Gives parts to each run that has none, because they were lost or never written. */
static struct opa_error *add_missing_parts(struct loading *loading)
{
	struct opa_profile *profile = loading->profile;
	AUTO(intern_deinit) struct intern with_parts = INTERN_OF_NUMBERS;
	uint32_t row;
	for (opa_index i = 1; i <= opa_count(profile, OPA_PORTIONS); i++) {
		const struct opa_portion *portion = &opa_portions(profile)[i];
		TRY(opa_add_part(
			profile,
			&(struct opa_part){ .run = portion->run, .number = portion->number },
			NULL));
	}
	for (opa_index i = 1; i <= opa_count(profile, OPA_PARTS); i++)
		TRY(intern_add(&with_parts, &opa_parts(profile)[i].run, &row));

	bool lacks_any = false;
	for (uint32_t i = 1; loading->input->has_measurements && i <= loading->runs.count; i++) {
		const opa_index *run = intern_row(&loading->runs, i);
		if (intern_find(&with_parts, run))
			continue;
		lacks_any = true;
		TRY(add_whole_part(profile, *run, 0));
	}
	// A later part leaves a trace among the definitions.
	for (opa_index i = 1; lacks_any && i <= opa_count(profile, OPA_PART_STARTS); i++) {
		const struct opa_part_start *start = &opa_part_starts(profile)[i];
		if (intern_find(&loading->runs, &start->run) &&
		    !intern_find(&with_parts, &start->run))
			TRY(add_whole_part(profile, start->run, start->number));
	}
	return NULL;
}

/** Tells this damaged file from one that has lost other data. */
static struct fingerprint identify_damage(const struct loaded_input *input)
{
	const u32_vector *checksums = &input->archive.checksums;
	uint64_t words[] = { checksums->count, 0 };
	for (size_t i = 0; i < checksums->count; i++)
		words[1] = words[1] * UINT64_C(0x100000001b3) + checksums->items[i];
	if (!checksums->count)
		words[1] = (uint64_t)fmod(fabs(input->count) + fabs(input->weight), 0x1p63);
	uint64_t stored[] = { htole64(words[0]), htole64(words[1]) };
	return hash_fingerprint(bytes_at(stored, sizeof(stored)));
}

static struct opa_error *mark_damage(struct loading *loading)
{
	struct opa_profile *profile = loading->profile;
	const struct loaded_input *input = loading->input;
	// A hole may have taken one segment's portions and left another's, which would claim too
	// little.
	if (input->archive.has_holes && input->archive.segments > 1)
		profile_clear(profile, OPA_PORTIONS);
	if (!opa_count(profile, OPA_PARTS))
		TRY(opa_add_part(profile, &(struct opa_part){ 0 }, NULL));

	struct fingerprint id = identify_damage(input);
	for (opa_index i = 1; i <= opa_count(profile, OPA_PARTS); i++) {
		struct opa_part part = opa_parts(profile)[i];
		struct opa_part mark = { part.run, part.number, .damaged = !part.damaged };
		// A copy of run 0 stands for samples whose run has been lost.
		mark.copies = !part.run && !part.copies && input->has_measurements;
		TRY(opa_add_part(profile, &mark, NULL));
		if (part.run)
			TRY(profile_add_origin(profile, part.run, OPA_ORIGIN_DAMAGED, id));
	}
	for (opa_index i = 1; i <= opa_count(profile, OPA_PORTIONS); i++) {
		struct opa_portion mark = opa_portions(profile)[i];
		mark.copies = 0;
		mark.damaged = !mark.damaged;
		TRY(opa_add_portion(profile, &mark, NULL));
	}
	return NULL;
}

static struct opa_error *load(struct loaded_input *input, const char *path)
{
	struct opa_profile *profile = input->target.profile;
	AUTO(loading_deinit) struct loading loading = { input, profile, .runs = INTERN_OF_NUMBERS };
	struct import_target target = input->target;
	target.sink = (struct sample_sink){ take_sample, &loading };
	target.watch_block = watch_block;
	target.notices = &input->notices;
	target.archive = &input->archive;
	opa_index earlier_runs = opa_count(profile, OPA_RUNS);
	const struct importer *importer;
	TRY(import_path(path, &target, &importer));
	input->format = importer->name;
	input->has_measurements |= opa_count(profile, OPA_ARCS) || opa_count(profile, OPA_BINS);

	for (opa_index run = earlier_runs + 1; run <= opa_count(profile, OPA_RUNS); run++)
		TRY(note_run(&loading, run));
	TRY(add_missing_parts(&loading));
	if (input->archive.being_written) {
		struct caveat caveat = { CAVEAT_STILL_RECORDING,
					 "it was read while it was still being recorded",
					 .cure = "read it again when that has ended" };
		TRY(profile_add_caveat(profile, 0, 0, &caveat));
	}
	return input->notices.damaged ? mark_damage(&loading) : NULL;
}

struct opa_error *input_load(struct loaded_input *input, const char *path)
{
	input->name = import_name(path);
	input->failure = load(input, path);
	// Leaving an input out for that would make the result depend on the machine.
	if (input->failure && input->failure->kind == OPA_ERROR_NO_MEMORY)
		return error_prefix(TAKE(input->failure), "%s", input->name);
	return NULL;
}
