#include "convert/archive/attach.h"
#include "symbols/debug/bfd_file.h"

struct wanted_source {
	opa_text file;

	opa_index image;
	double samples;
};

static struct opa_error *want_sources(struct intern *wanted, const struct opa_profile *profile,
				      opa_index image, opa_index innermost, double samples)
{
	for (opa_index i = innermost; i; i = opa_frames(profile)[i].parent) {
		const struct opa_frame *frame = &opa_frames(profile)[i];
		opa_text files[] = { frame->file, opa_functions(profile)[frame->function].file };
		for (size_t n = 0; n < ARRAY_SIZE(files); n++) {
			struct wanted_source key = { .file = files[n], .image = image }, *source;
			if (!key.file)
				continue;
			TRY(intern_get(wanted, &key, &source));
			source->samples += samples;
			samples = 0;
		}
	}
	return NULL;
}

/** Those of the places in stacks and arcs, and of the first lines of their functions. */
static struct opa_error *list_sources(const struct rewrite *rewrite, struct intern *wanted,
				      double *total)
{
	const struct opa_profile *profile = rewrite->profile;
	AUTO(opa_lookup_guard) struct opa_lookup *lookup = NULL;
	TRY(opa_lookup_create(profile, &lookup));
	for (opa_index i = 1; i <= opa_count(profile, OPA_LOCATIONS); i++) {
		const struct opa_location *location = &opa_locations(profile)[i];
		opa_index line =
			opa_find_line(lookup, location->image, opa_lookup_address(location));
		double samples = i < rewrite->coverage.by_location.count
					 ? rewrite->coverage.by_location.items[i]
					 : 0;
		TRY(want_sources(wanted, profile, location->image,
				 location->frame ?: opa_lines(profile)[line].frame, samples));
		*total += samples;
	}
	for (opa_index i = 1; i <= opa_count(profile, OPA_LINES); i++)
		TRY(want_sources(wanted, profile, opa_lines(profile)[i].image,
				 opa_lines(profile)[i].frame, 0));
	return NULL;
}

struct opa_error *for_each_source(const struct rewrite *rewrite, source_function *visit,
				  void *context)
{
	AUTO(intern_deinit) struct intern wanted = INTERN_OF(struct wanted_source, file);
	AUTO(contents_guard) struct contents *contents = NULL;
	double total = 0, missing = 0;
	TRY(list_sources(rewrite, &wanted, &total));
	TRY(contents_create(rewrite->profile, rewrite->search, rewrite->notices, &contents));

	struct wanted_source worst = { 0 };
	for (uint32_t i = 1; i <= wanted.count; i++) {
		const struct wanted_source *file = intern_row(&wanted, i);
		const struct source_text *source;
		TRY(contents_source(contents, file->file, file->image, NULL, &source));
		if (source) {
			TRY(visit(context, rewrite, file->file, source));
			continue;
		}
		missing += file->samples;
		if (file->samples > worst.samples)
			worst = *file;
	}
	if (100 * missing <= NOTABLE_PERCENT * total)
		return NULL;
	return notices_warn(
		rewrite->notices,
		"%s: %.1f%% of samples are in source files that could not be found (%.1f%% in %s)",
		rewrite->name, 100 * missing / total, 100 * worst.samples / total,
		opa_text_get(rewrite->profile, worst.file).data);
}

static struct opa_error *attach_source(void *unused, const struct rewrite *rewrite, opa_text file,
				       const struct source_text *source)
{
	struct opa_attachment row = { .mtime = source->mtime,
				      .kind = OPA_ATTACHMENT_SOURCE,
				      .path = file };
	return source->is_archived ? NULL : attachment_add(rewrite->profile, row, source->bytes);
}

struct opa_error *attach_sources(const struct rewrite *rewrite)
{
	return for_each_source(rewrite, attach_source, NULL);
}

static struct opa_error *attach_file(struct opa_profile *profile, opa_index image,
				     enum opa_attachment_kind kind, const struct located_file *file)
{
	if (!file->path)
		return NULL;
	struct opa_attachment row = { .mtime = file->elf->status.st_mtime,
				      .kind = kind,
				      .image = image };
	TRY(profile_add_string(profile, file->path, &row.path));
	size_t size = (size_t)file->elf->status.st_size;
	struct opa_bytes bytes = bytes_at(file->elf->memory, size);
	AUTO(input_deinit) struct input input = input_from(file->elf->fd, file->path);
	if (!file->elf->memory)
		TRY(input_peek(&input, size, &bytes));
	if (bytes.size != size || elf_file_changed(file->elf))
		return error_new(OPA_ERROR_SYSTEM, "%s changed while it was read", file->path);
	return attachment_add(profile, row, bytes);
}

struct opa_error *attach_binaries(const struct rewrite *rewrite)
{
	struct opa_profile *profile = rewrite->profile;
	AUTO(finder_deinit) struct finder finder = { 0 };
	TRY(finder_init_with_pe(&finder, profile, rewrite->search, rewrite->notices));
	for (opa_index image = 1; image <= opa_count(profile, OPA_IMAGES); image++) {
		AUTO(image_files_deinit) struct image_files files = { 0 };
		TRY(finder_find(&finder, image, NEED_EVERYTHING, &files));
		TRY(attach_file(profile, image, OPA_ATTACHMENT_BINARY, &files.binary));
		TRY(attach_file(profile, image, OPA_ATTACHMENT_DEBUG_FILE, &files.debug));
		TRY(attach_file(profile, image, OPA_ATTACHMENT_DEBUG_FILE, &files.supplement));
		TRY(attach_file(profile, image, OPA_ATTACHMENT_DEBUG_FILE, &files.package));
	}
	return NULL;
}
