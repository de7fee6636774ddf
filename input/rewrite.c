#include "input/rewrite.h"

#include "config.h"
#include "input/bins.h"
#include "input/caveat_list.h"
#include "input/table_filter.h"

enum {
	/** It gains a tenth on names and code, but is too slow for much more than these. */
	THOROUGH_LEVEL = 19,
	MOST_THOROUGH_SIZE = 16 << 20,
	MOST_THOROUGH_STACKS = 300000,
	BYTES_PER_SAMPLE = 8,
};

struct opa_error *rewrite_init(struct rewrite *rewrite)
{
	rewrite->coverage.search = rewrite->search;
	return opa_profile_create(&rewrite->profile);
}

void rewrite_deinit(struct rewrite *rewrite)
{
	opa_profile_destroy(rewrite->profile);
	later_content_deinit(&rewrite->later);
	coverage_deinit(&rewrite->coverage);
	spool_deinit(&rewrite->spool);
	opa_profile_destroy(rewrite->whole);
	copier_deinit(&rewrite->subset);
	free(rewrite->is_chosen);
}

static struct opa_error *keep_sample(void *context, const struct opa_sample *sample)
{
	struct rewrite *rewrite = context;
	if (rewrite->events.choose)
		TRY(opa_add_sample(
			rewrite->profile,
			&(struct opa_sample){ .run = sample->run, .event = sample->event }, NULL));
	return spool_add(&rewrite->spool, sample);
}

static struct opa_error *judge_event(void *filter, const struct opa_sample *sample)
{
	return event_filter_add(filter, sample);
}

static struct opa_error *choose_events(struct rewrite *rewrite)
{
	struct opa_profile *profile = rewrite->profile;
	for (opa_index i = 1; i <= opa_count(profile, OPA_HISTOGRAMS); i++) {
		const struct opa_histogram *histogram = &opa_histograms(profile)[i];
		TRY(opa_add_sample(
			profile,
			&(struct opa_sample){ .run = histogram->run, .event = histogram->event },
			NULL));
	}
	TRY(ALLOCATE(rewrite->is_chosen, (size_t)opa_count(profile, OPA_EVENTS) + 1));
	TRY(rewrite->events.choose(rewrite->events.context, profile, rewrite->is_chosen));
	profile_clear(profile, OPA_SAMPLES);
	AUTO(event_filter_deinit)
	struct event_filter filter = { .profile = profile, .is_chosen = rewrite->is_chosen };
	TRY(spool_replay(&rewrite->spool, (struct sample_sink){ judge_event, &filter }));
	return event_filter_finish(&filter);
}

struct replay {
	struct rewrite *rewrite;
	struct sample_sink sink;
};

static struct opa_error *replay_from_whole(void *context, const struct opa_sample *sample)
{
	const struct replay *replay = context;
	struct opa_sample copy = *sample;
	if (replay->rewrite->is_chosen && !replay->rewrite->is_chosen[sample->event])
		return NULL;
	TRY(copier_copy_references(&replay->rewrite->subset, OPA_SAMPLES, &copy));
	return replay->sink.take(replay->sink.context, &copy);
}

/** Gives @p sink the chosen samples, numbered as in the profile that will be written. */
static struct opa_error *replay(struct rewrite *rewrite, struct sample_sink sink)
{
	struct replay replay = { rewrite, sink };
	return spool_replay(&rewrite->spool,
			    rewrite->whole ? (struct sample_sink){ replay_from_whole, &replay }
					   : sink);
}

static struct opa_error *survey_sample(void *context, const struct opa_sample *sample)
{
	struct rewrite *rewrite = context;
	TRY(coverage_add(&rewrite->coverage, rewrite->profile, sample));
	return rewrite->marks_stacks
		       ? opa_add_sample(rewrite->profile,
					&(struct opa_sample){ .stack = sample->stack }, NULL)
		       : NULL;
}

/** A source file has no subject. It is needed if a line that was kept names it. */
static bool is_needed(const struct copier *copier, enum opa_table table, const void *row)
{
	const struct opa_attachment *attachment = row;
	return table != OPA_ATTACHMENTS || attachment->kind != OPA_ATTACHMENT_SOURCE ||
	       copier_has_text(copier, attachment->path);
}

struct opa_error *rewrite_read(struct rewrite *rewrite, struct selection *selection)
{
	struct import_target target = {
		.profile = rewrite->profile,
		.sink = { keep_sample, rewrite },
		.search = rewrite->search,
		.notices = rewrite->notices,
		.reader_flags = OPA_READ_AHEAD,
	};
	rewrite->name = selection->name;
	TRY(selection_read(selection, &target, &rewrite->later));
	if (rewrite->events.choose)
		TRY(choose_events(rewrite));
	if (selection->dropped_any || rewrite->events.choose) {
		rewrite->whole = TAKE(rewrite->profile);
		TRY(opa_profile_create(&rewrite->profile));
		rewrite->subset =
			(struct copier){ rewrite->profile, rewrite->whole, .remembers = true };
	}
	struct sample_sink survey = { survey_sample, rewrite };
	TRY(replay(rewrite, survey));
	if (rewrite->whole)
		TRY(copier_copy_rest(&rewrite->subset, is_needed));
	// Sharing out bins adds locations, which only a complete archive has a use for.
	return rewrite->marks_stacks ? bins_to_samples(rewrite->profile, survey) : NULL;
}

struct opa_error *rewrite_warn(const struct rewrite *rewrite)
{
	AUTO(caveat_list_deinit) struct caveat_list list = { 0 };
	struct caveat_request request = {
		.profile = rewrite->profile,
		.coverage = &rewrite->coverage,
		.was_read_damaged = rewrite->notices->damaged,
		.was_selected = rewrite->whole,
	};
	TRY(caveat_list_make(&request, &list));
	return caveat_list_warn(&list, rewrite->name, rewrite->notices);
}

static int choose_level(const struct rewrite *rewrite)
{
	const struct opa_profile *profile = rewrite->profile;
	uint64_t size = rewrite->spool.count * BYTES_PER_SAMPLE;
	for (opa_index i = 1; i <= opa_count(profile, OPA_ATTACHMENTS); i++)
		size += opa_text_get(profile, opa_attachments(profile)[i].data).size;
	bool is_small =
		size <= MOST_THOROUGH_SIZE && opa_count(profile, OPA_STACKS) < MOST_THOROUGH_STACKS;
	return rewrite->is_thorough && is_small ? THOROUGH_LEVEL : 0;
}

/** A sum over the parts, so that their order does not show in it. */
static uint64_t choose_segment_id(const struct opa_profile *profile)
{
	uint64_t id = 0;
	for (opa_index i = 1; i <= opa_count(profile, OPA_PARTS); i++) {
		const struct opa_part *part = &opa_parts(profile)[i];
		struct opa_bytes run = opa_text_get(profile, opa_runs(profile)[part->run].id);
		id += fingerprint_number(hash_fingerprint(run)) * (2 * (uint64_t)part->number + 3);
	}
	return id;
}

struct writing {
	struct opa_profile *profile;
	struct opa_writer *writer;
};

static struct opa_error *write_sample(void *context, const struct opa_sample *sample)
{
	const struct writing *writing = context;
	TRY(opa_add_sample(writing->profile, sample, NULL));
	return opa_count(writing->profile, OPA_SAMPLES) < SAMPLES_IN_BLOCK
		       ? NULL
		       : opa_writer_flush(writing->writer);
}

struct opa_error *rewrite_write(struct rewrite *rewrite, struct output *output)
{
	struct opa_profile *profile = rewrite->profile;
	TRY(later_content_report(&rewrite->later, profile, rewrite->notices));
	if (rewrite->marks_stacks)
		profile_clear(profile, OPA_SAMPLES);
	AUTO(arena_deinit) struct arena scratch = { 0 };
	struct opa_bytes program;
	TRY(arena_format(&scratch, &program, "%s " PACKAGE_VERSION, rewrite->program));
	struct opa_writer_options options = {
		.program = program.data,
		.segment_id = choose_segment_id(profile),
		.level = choose_level(rewrite),
		.flags = OPA_WRITE_IN_BACKGROUND,
	};
	progress_show(rewrite->notices->progress, "writing", 0, 0);
	AUTO(opa_writer_guard) struct opa_writer *writer = NULL;
	TRY(opa_writer_create(fileno(output->stream), output->name, profile, &options, &writer));
	TRY(later_content_write(&rewrite->later, writer));
	TRY(replay(rewrite,
		   (struct sample_sink){ write_sample, &(struct writing){ profile, writer } }));
	TRY(opa_writer_finish(writer));
	return output_finish(output);
}
