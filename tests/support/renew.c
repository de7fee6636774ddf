/*
 * renew IN OUT...: copies an archive under new run ids, as if other hosts had recorded the same.
 * The copies share new build-ids, so that no file on this machine can add to them.
 */
#include "common/hash.h"
#include "common/output.h"
#include "common/program.h"
#include "format/copier.h"
#include "import/importer.h"

struct renewal {
	struct opa_profile *profile;
	const char *salt;
};

static struct opa_error *renew_id(struct opa_profile *profile, const char *salt, opa_text *id)
{
	AUTO(hasher_guard) struct hasher *hasher = NULL;
	TRY(hasher_create(&hasher));
	hasher_add(hasher, opa_text_get(profile, *id));
	hasher_add(hasher, bytes_of(salt));
	struct fingerprint fresh = hasher_result(hasher);
	return opa_text_add(profile, fingerprint_bytes(&fresh), id);
}

static struct opa_error *renew_row(void *context, enum opa_table table, void *row)
{
	const struct renewal *renewal = context;
	struct opa_image *image = row;
	if (table == OPA_RUNS)
		return renew_id(renewal->profile, renewal->salt, &((struct opa_run *)row)->id);
	if (table != OPA_IMAGES)
		return NULL;
	const char *salt = image->identity_kind == OPA_IDENTITY_PROCESS ? renewal->salt : "";
	return renew_id(renewal->profile, salt, &image->identity);
}

static struct opa_error *write_copy(struct opa_profile *source, const char *path)
{
	AUTO(opa_profile_guard) struct opa_profile *copy = NULL;
	TRY(opa_profile_create(&copy));
	struct renewal renewal = { source, path };
	AUTO(copier_deinit)
	struct copier copier = { copy, source, renew_row, &renewal, .remembers = true };
	for (enum opa_table table = 0; table < OPA_TABLE_COUNT; table++)
		TRY(copier_copy_table(&copier, table));

	AUTO(output_guard) struct output *output = NULL;
	TRY(output_create(path, ARCHIVE_MODE, &output));
	AUTO(opa_writer_guard) struct opa_writer *writer = NULL;
	struct opa_writer_options options = { .program = "renew", .level = 3 };
	TRY(opa_writer_create(fileno(output->stream), path, copy, &options, &writer));
	TRY(opa_writer_finish(writer));
	return output_finish(output);
}

static struct opa_error *keep_sample(void *profile, const struct opa_sample *sample)
{
	return opa_add_sample(profile, sample, NULL);
}

static struct opa_error *run(int argc, char **argv, struct notices *notices)
{
	AUTO(opa_profile_guard) struct opa_profile *profile = NULL;
	TRY(opa_profile_create(&profile));
	AUTO(file_search_deinit) struct file_search search = { 0 };
	struct import_target target = {
		.profile = profile,
		.sink = { keep_sample, profile },
		.search = &search,
		.notices = notices,
	};
	TRY(import_path(argv[1], &target, NULL));
	for (int i = 2; i < argc; i++)
		TRY(write_copy(profile, argv[i]));
	return NULL;
}

int main(int argc, char **argv)
{
	return program_run(&(struct program){ .name = "renew" }, run, argc, argv);
}
