#include "input/to_archive.h"

#include "common/hash.h"
#include "config.h"
#include "input/coverage.h"
#include "symbols/name/missing_names.h"

struct conversion {
	struct opa_profile *profile;
	struct output *output;
	struct opa_writer *writer;
	struct coverage coverage;
};

static void conversion_deinit(struct conversion *conversion)
{
	opa_writer_destroy(conversion->writer);
	opa_profile_destroy(conversion->profile);
	coverage_deinit(&conversion->coverage);
}

struct opa_error *archive_writer_create(struct opa_profile *profile, const struct output *output,
					const char *program, int level, struct opa_writer **ret)
{
	opa_text run_id = opa_runs(profile)[opa_count(profile, OPA_RUNS) > 0].id;
	struct fingerprint fingerprint = hash_fingerprint(opa_text_get(profile, run_id));
	struct cursor id = cursor_over(fingerprint_bytes(&fingerprint), false);
	AUTO(arena_deinit) struct arena scratch = { 0 };
	struct opa_bytes writer;
	TRY(arena_format(&scratch, &writer, "%s " PACKAGE_VERSION, program));
	struct opa_writer_options options = { writer.data, cursor_u64(&id), level,
					      .flags = OPA_WRITE_IN_BACKGROUND };
	return opa_writer_create(fileno(output->stream), output->name, profile, &options, ret);
}

struct opa_error *archive_mark_damaged(struct opa_profile *profile)
{
	for (opa_index i = 1; i <= opa_count(profile, OPA_PARTS); i++) {
		const struct opa_part *part = &opa_parts(profile)[i];
		struct opa_part mark = { .run = part->run,
					 .number = part->number,
					 .damaged = !part->damaged };
		TRY(opa_add_part(profile, &mark, NULL));
	}
	return NULL;
}

/** Not before there is something to write: the segment's id follows from the first run's. */
static struct opa_error *start_writer(struct conversion *conversion)
{
	return conversion->writer ? NULL
				  : archive_writer_create(conversion->profile, conversion->output,
							  "opimport", 0, &conversion->writer);
}

static struct opa_error *take_sample(void *context, const struct opa_sample *sample)
{
	struct conversion *conversion = context;
	TRY(opa_add_sample(conversion->profile, sample, NULL));
	if (opa_count(conversion->profile, OPA_SAMPLES) < SAMPLES_IN_BLOCK)
		return NULL;
	TRY(coverage_add_all(&conversion->coverage, conversion->profile));
	TRY(start_writer(conversion));
	return opa_writer_flush(conversion->writer);
}

struct opa_error *import_to_archive(const char *path, struct file_search *search,
				    struct output *output, struct notices *notices)
{
	AUTO(conversion_deinit)
	struct conversion conversion = { .output = output, .coverage.search = search };
	TRY(opa_profile_create(&conversion.profile));
	struct import_target target = {
		.profile = conversion.profile,
		.sink = { take_sample, &conversion },
		.search = search,
		.notices = notices,
	};
	const struct importer *importer;
	TRY(import_path(path, &target, &importer));
	TRY(coverage_add_all(&conversion.coverage, conversion.profile));
	if (!conversion.coverage.any_samples && !profile_has_measurements(conversion.profile) &&
	    !notices->damaged)
		return import_no_samples(path);

	// An archive's symbols may have been written by now, and a written row cannot change.
	AUTO(finder_deinit) struct finder finder = { 0 };
	TRY(finder_init(&finder, conversion.profile, search, notices));
	struct name_sources sources = { finder_as_source(&finder), search->kallsyms,
					.notices = notices };
	if (importer != &archive_importer)
		TRY(profile_add_names(conversion.profile, &sources));
	AUTO_FREE char *gaps = NULL;
	TRY(coverage_describe(&conversion.coverage, conversion.profile, &gaps));
	if (gaps)
		TRY(notices_warn(notices, "%s: %s", import_name(path), gaps));
	if (notices->damaged)
		TRY(archive_mark_damaged(conversion.profile));
	progress_show(notices->progress, "writing", 0, 0);
	TRY(start_writer(&conversion));
	TRY(opa_writer_finish(conversion.writer));
	return output_finish(output);
}
