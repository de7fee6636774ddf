#include "convert/annotate/source_file.h"

void source_file_deinit(struct source_file *file)
{
	free(file->path);
	free(file->text.items);
	free(file->lines.items);
}

static struct opa_bytes without_base(const word_vector *bases, struct opa_bytes path)
{
	for (size_t i = 0; i < bases->count; i++) {
		struct opa_bytes base = bases->items[i];
		while (bytes_end_with(base, "/"))
			base.size--;
		if (path.size > base.size && path.data[base.size] == '/' &&
		    bytes_equal(bytes_at(path.data, base.size), base))
			return bytes_at(path.data + base.size, path.size - base.size);
	}
	return path;
}

static struct opa_error *search_folders(const struct annotate_options *options,
					struct opa_bytes path, struct arena *arena,
					const char **ret)
{
	path = without_base(&options->base_dirs, path);
	*ret = NULL;
	for (size_t i = 0; !*ret && i < options->search_dirs.count; i++) {
		struct opa_bytes whole;
		TRY(arena_format(arena, &whole, "%.*s%s%.*s",
				 BYTES_FORMAT(options->search_dirs.items[i]),
				 bytes_start_with(path, "/") ? "" : "/", BYTES_FORMAT(path)));
		if (access(whole.data, R_OK) == 0)
			*ret = whole.data;
	}
	return NULL;
}

/** When the image was built at the latest, or 0. perf.data does not say, so its file must. */
static struct opa_error *find_build_time(const struct annotator *annotator, opa_index image,
					 int64_t *ret)
{
	struct wanted_binary wanted = { image_description_of(annotator->view->profile, image),
					.trusts_plain_path = true };
	*ret = wanted.image.mtime;
	if (*ret || !image)
		return NULL;
	struct located_file found;
	TRY(find_binary(&annotator->view->options->search, &wanted, annotator->notices, &found));
	*ret = found.elf ? found.elf->status.st_mtime : 0;
	elf_file_destroy(found.elf);
	return NULL;
}

static struct opa_error *check_text(const struct annotator *annotator, opa_text name,
				    opa_index image, const struct source_text *source)
{
	const struct opa_profile *profile = annotator->view->profile;
	if (source->differs)
		TRY(notices_warn(annotator->notices,
				 "%s differs from the archived copy, which is the one shown",
				 source->path));
	int64_t built;
	TRY(find_build_time(annotator, image, &built));
	if (!built || source->mtime <= built)
		return NULL;
	return notices_warn(
		annotator->notices,
		"%s%s is newer than %s; if it was edited, samples are on the wrong lines",
		source->is_archived ? "the archived " : "",
		source->is_archived ? opa_text_get(profile, name).data : source->path,
		opa_text_get(profile, opa_images(profile)[image].path).data);
}

struct opa_error *source_file_load(struct annotator *annotator, opa_text name, opa_index image,
				   struct source_file *ret)
{
	AUTO(arena_deinit) struct arena arena = { 0 };
	const char *elsewhere;
	TRY(search_folders(annotator->options, opa_text_get(annotator->view->profile, name), &arena,
			   &elsewhere));
	const struct source_text *source;
	TRY(contents_source(annotator->contents, name, image, elsewhere, &source));
	if (!source)
		return NULL;
	ret->found = true;
	if (source->path && !(ret->path = strdup(source->path)))
		return error_no_memory();
	TRY(vector_append(&ret->text, source->bytes.data, source->bytes.size));
	TRY(check_text(annotator, name, image, source));
	return source_split_lines(bytes_at(ret->text.items, ret->text.count), &ret->lines);
}

struct opa_error *missing_sources_warn(const struct annotator *annotator,
				       const struct missing_sources *missing)
{
	if (!missing->count)
		return NULL;
	char others[64] = "";
	if (missing->count > 1)
		snprintf(others, sizeof(others), " and %zu more", missing->count - 1);
	return notices_warn(annotator->notices,
			    "cannot find the source file %s%s, with %s of the samples; use"
			    " --search-dirs and --base-dirs, or --root",
			    opa_text_get(annotator->view->profile, missing->first).data, others,
			    annotator_share(annotator, missing->samples).text);
}
