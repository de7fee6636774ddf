#include "convert/archive/plan.h"

#include "common/path.h"
#include "common/text.h"
#include "convert/archive/attach.h"
#include "symbols/debug/bfd_file.h"

static struct opa_error *plan_by_build_id(struct plan *plan, const struct located_file *file,
					  const char *folder, const char *ending)
{
	struct opa_bytes build_id = file->path ? elf_supplement_id(file->elf) : bytes_of(NULL);
	if (!build_id.size)
		return NULL;
	AUTO(arena_deinit) struct arena scratch = { 0 };
	const char *id;
	TRY(text_hex(&scratch, build_id, &id));
	return plan_add(plan, file->path, "%s/.build-id/%.2s/%s%s", folder, id, id + 2, ending);
}

/** Each goes where it will be looked for: by its path if that is free, and else by build-id. */
static struct opa_error *plan_image(struct plan *plan, const struct image_description *image,
				    const struct image_files *files)
{
	const struct located_file *binary = &files->binary;
	// OProfile knows a module only by its name.
	AUTO_FREE char *real = binary->path && image->identity_kind == OPA_IDENTITY_PATH
				       ? realpath(binary->path, NULL)
				       : NULL;
	struct opa_bytes path = bytes_start_with(image->path, "/") ? image->path : bytes_of(real);
	size_t before = plan->files.count;
	if (binary->path && path.size)
		TRY(plan_add(plan, binary->path, "%s", path.data));
	bool is_at_path = plan->files.count > before;
	if (!is_at_path)
		TRY(plan_by_build_id(plan, binary, "/usr/lib", ""));

	uint32_t crc;
	struct opa_bytes link = is_at_path ? elf_debug_link(binary->elf, &crc) : bytes_of(NULL);
	before = plan->files.count;
	if (files->debug.path && link.size)
		TRY(plan_add(plan, files->debug.path, "%.*s.debug/%.*s",
			     BYTES_FORMAT(folder_of_path(path)), BYTES_FORMAT(link)));
	if (plan->files.count == before)
		TRY(plan_by_build_id(plan, &files->debug, DEBUG_ROOT, ".debug"));
	if (files->package.path && is_at_path)
		TRY(plan_add(plan, files->package.path, "%s.dwp", path.data));
	return plan_by_build_id(plan, &files->supplement, DEBUG_ROOT, ".debug");
}

static int compare_paths(const void *left, const void *right, void *profile)
{
	opa_index a = *(const opa_index *)left, b = *(const opa_index *)right;
	return bytes_compare(opa_text_get(profile, opa_images(profile)[a].path),
			     opa_text_get(profile, opa_images(profile)[b].path))
		       ?: COMPARE(a, b);
}

struct opa_error *plan_binaries(struct plan *plan, const struct rewrite *rewrite)
{
	AUTO(finder_deinit) struct finder finder = { 0 };
	TRY(finder_init_with_pe(&finder, rewrite->profile, rewrite->search, rewrite->notices));
	AUTO_FREE u32_vector images = { 0 };
	for (opa_index i = 1; i <= opa_count(rewrite->profile, OPA_IMAGES); i++)
		// OProfile's objects of generated code are part of their session.
		if (opa_images(rewrite->profile)[i].kind != OPA_IMAGE_JIT)
			TRY(vector_push(&images, i));
	vector_sort(&images, compare_paths, rewrite->profile);

	for (size_t i = 0; i < images.count; i++) {
		AUTO(image_files_deinit) struct image_files files = { 0 };
		TRY(finder_find(&finder, images.items[i], NEED_EVERYTHING, &files));
		struct image_description image =
			image_description_of(rewrite->profile, images.items[i]);
		TRY(plan_image(plan, &image, &files));
	}
	return NULL;
}

static struct opa_error *plan_source(void *plan, const struct rewrite *rewrite, opa_text file,
				     const struct source_text *source)
{
	return source->path && !source->differs
		       ? plan_add(plan, source->path, "%s",
				  opa_text_get(rewrite->profile, file).data)
		       : NULL;
}

struct opa_error *plan_sources(struct plan *plan, const struct rewrite *rewrite)
{
	return for_each_source(rewrite, plan_source, plan);
}
