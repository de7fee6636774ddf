#include "import/pprof/runs.h"

#include "format/provenance.h"
#include "import/identity.h"

static struct opa_bytes comment_at(struct pprof_tables *tables, size_t place)
{
	return opa_text_get(tables->profile,
			    pprof_tables_text(tables, tables->comments.items[place]));
}

/** Adds what an export's comments say, and puts each run that they name in @p ret. */
static struct opa_error *read_provenance(struct pprof_tables *tables, struct intern *ret)
{
	for (size_t i = 0; i < tables->comments.count; i++) {
		opa_index run = 0;
		if (bytes_start_with(comment_at(tables, i), PROVENANCE_PREFIX))
			TRY(provenance_read(tables->profile, comment_at(tables, i), &run));
		if (run)
			TRY(intern_add(ret, &run, &(uint32_t){ 0 }));
	}
	return NULL;
}

static struct opa_error *join_comments(struct pprof_tables *tables, bool is_export, opa_text *ret)
{
	AUTO_FREE char_vector comment = { 0 };
	size_t joined = 0;
	for (size_t i = 0; i < tables->comments.count; i++) {
		struct opa_bytes line = comment_at(tables, i);
		if (is_export && (bytes_start_with(line, PROVENANCE_PREFIX) ||
				  bytes_start_with(line, CAVEAT_PREFIX)))
			continue;
		if (comment.count + line.size >= OPA_MAX_TEXT_SIZE)
			return error_new(OPA_ERROR_LIMIT,
					 "its comments are past the limit of 1 MiB");
		TRY(vector_append(&comment, "\n", joined++ > 0));
		TRY(vector_append(&comment, line.data, line.size));
	}
	return opa_text_add(tables->profile, bytes_in(&comment), ret);
}

struct opa_error *pprof_add_runs(struct pprof_tables *tables, const struct import_source *source,
				 struct opa_bytes file, opa_index *ret)
{
	struct opa_profile *profile = tables->profile;
	AUTO(intern_deinit) struct intern exported = INTERN_OF_NUMBERS;
	TRY(read_provenance(tables, &exported));
	struct whole_run whole = {
		.format = "pprof",
		.content = hash_fingerprint(file),
		.run = { .stack_method = OPA_STACKS_IMPORTED, .start_time = tables->start_time },
		.duration = tables->duration > 0 ? tables->duration : 0,
		.file = tables->start_time ? NULL : source,
	};
	TRY(join_comments(tables, exported.count, &whole.run.comment));
	if (!exported.count)
		return import_whole_run(profile, whole, ret);

	TRY(import_exported_runs(profile, whole, &exported, ret));
	if (exported.count > 1)
		*ret = 0;
	return NULL;
}
