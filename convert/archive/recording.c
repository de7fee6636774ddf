#include "convert/archive/recording.h"

#include "input/bins.h"
#include "input/to_archive.h"
#include "symbols/debug/missing_lines.h"

#define SPOOL_NAME "a temporary file for the samples"

enum {
	/** Worth its time for an archive that is kept; but too slow for much more than this. */
	THOROUGH_LEVEL = 19,
	MOST_THOROUGH_SIZE = 16 << 20,
	BYTES_PER_SAMPLE = 8,
};

void recording_deinit(struct recording *recording)
{
	opa_profile_destroy(recording->profile);
	opa_profile_destroy(recording->whole);
	copier_deinit(&recording->subset);
	coverage_deinit(&recording->coverage);
	if (recording->spool)
		fclose(recording->spool);
}

static struct opa_error *spool_sample(void *context, const struct opa_sample *sample)
{
	const struct recording *recording = context;
	return fwrite(sample, sizeof(*sample), 1, recording->spool) == 1
		       ? NULL
		       : error_system("cannot write to " SPOOL_NAME);
}

static struct opa_error *replay(struct recording *recording, struct sample_sink sink)
{
	if (fseek(recording->spool, 0, SEEK_SET) != 0)
		return error_system("cannot write to " SPOOL_NAME);
	for (struct opa_sample sample; fread(&sample, sizeof(sample), 1, recording->spool) == 1;) {
		if (recording->whole)
			TRY(subset_take_sample(&recording->subset, &sample));
		TRY(sink.take(sink.context, &sample));
	}
	return ferror(recording->spool) ? error_system("cannot read " SPOOL_NAME) : NULL;
}

static struct opa_error *mark_stack(void *context, const struct opa_sample *sample)
{
	struct recording *recording = context;
	TRY(coverage_add(&recording->coverage, recording->profile, sample));
	return opa_add_sample(recording->profile, &(struct opa_sample){ .stack = sample->stack },
			      NULL);
}

struct opa_error *recording_read(struct selection *selection, struct file_search *search,
				 struct notices *notices, struct recording *ret)
{
	*ret = (struct recording){
		.coverage = { .search = search, .lines = true },
		.search = search,
		.notices = notices,
		.name = selection->name,
	};
	AUTO_CLOSE int spool = -1;
	TRY(temporary_file_create(&spool));
	ret->spool = fdopen(spool, "w+");
	if (!ret->spool)
		return error_system("cannot create " SPOOL_NAME);
	take_fd(&spool);
	TRY(opa_profile_create(&ret->profile));
	struct import_target target = {
		.profile = ret->profile,
		.sink = { spool_sample, ret },
		.search = search,
		.notices = notices,
	};
	TRY(selection_read(selection, &target));
	if (notices->damaged)
		TRY(archive_mark_damaged(ret->profile));

	if (selection->dropped_any) {
		ret->whole = TAKE(ret->profile);
		TRY(opa_profile_create(&ret->profile));
		ret->subset = (struct copier){ .target = ret->profile,
					       .source = ret->whole,
					       .remembers = true };
	}
	struct sample_sink marking = { mark_stack, ret };
	TRY(replay(ret, marking));
	if (ret->whole)
		TRY(subset_take_rest(&ret->subset));
	return bins_to_samples(ret->profile, marking);
}

struct opa_error *recording_complete(struct recording *recording)
{
	TRY(profile_complete(recording->profile, COMPLETE_FUNCTION_LINES, recording->search,
			     recording->notices));
	AUTO_FREE char *gaps = NULL;
	TRY(coverage_describe(&recording->coverage, recording->profile, &gaps));
	return gaps ? notices_warn(recording->notices, "%s: %s", recording->name, gaps) : NULL;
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

static int choose_level(const struct recording *recording)
{
	const struct opa_profile *profile = recording->profile;
	uint64_t size =
		(uint64_t)ftello(recording->spool) / sizeof(struct opa_sample) * BYTES_PER_SAMPLE;
	for (opa_index i = 1; i <= opa_count(profile, OPA_ATTACHMENTS); i++)
		size += opa_text_get(profile, opa_attachments(profile)[i].data).size;
	return size <= MOST_THOROUGH_SIZE ? THOROUGH_LEVEL : 0;
}

struct opa_error *recording_write(struct recording *recording, struct output *output)
{
	profile_clear(recording->profile, OPA_SAMPLES);
	AUTO(opa_writer_guard) struct opa_writer *writer = NULL;
	TRY(archive_writer_create(recording->profile, output, "oparchive", choose_level(recording),
				  &writer));
	TRY(replay(recording,
		   (struct sample_sink){ write_sample,
					 &(struct writing){ recording->profile, writer } }));
	TRY(opa_writer_finish(writer));
	return output_finish(output);
}
