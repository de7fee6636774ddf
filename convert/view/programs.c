/*
 * Shows each program under the name that it was started by.
 *
 * Where all the processes of a file agree on that name, it replaces the file's. Where they do not,
 * as with BusyBox, the file keeps its own, and each name becomes a program that runs code in it.
 */
#include "convert/view/view.h"
#include "format/alias_index.h"

/** The name by which an image's processes were started. */
struct started_as {
	bool has_samples;
	bool differs;
	opa_text path; ///< 0 for the image's own.
};

static opa_text alias_of(const struct view *view, const struct alias_index *index,
			 opa_index process)
{
	return opa_aliases(view->profile)[alias_index_find(index, process)].path;
}

static struct opa_bytes name_in(const struct view *view, opa_text path)
{
	return bytes_base_name(opa_text_get(view->profile, path));
}

static void survey_names(const struct view *view, const struct alias_index *index,
			 struct started_as *by_image)
{
	const struct opa_profile *profile = view->profile;
	for (opa_index i = 1; i <= opa_count(profile, OPA_SAMPLES); i++) {
		opa_index process = opa_threads(profile)[opa_samples(profile)[i].thread].process;
		struct started_as *seen = &by_image[opa_processes(profile)[process].application];
		opa_text path = alias_of(view, index, process);
		if (!seen->has_samples)
			*seen = (struct started_as){ .has_samples = true, .path = path };
		if (path == seen->path)
			continue;
		seen->differs |= !bytes_equal(name_in(view, path), name_in(view, seen->path));
		// The result must not depend on the order of the samples.
		if (bytes_compare(opa_text_get(profile, path), opa_text_get(profile, seen->path)) <
		    0)
			seen->path = path;
	}
}

/** An image with no code, which only stands for a name. */
static struct opa_error *add_stand_in(struct view *view, opa_text path, opa_index *ret)
{
	struct opa_image image = { .kind = OPA_IMAGE_FILE, .path = path };
	TRY(opa_text_add(view->profile, name_in(view, path), &image.identity));
	return opa_add_image(view->profile, &image, ret);
}

static struct opa_error *list_programs(struct view *view, const struct alias_index *index,
				       const struct started_as *by_image)
{
	opa_index count = opa_count(view->profile, OPA_PROCESSES);
	TRY(ALLOCATE(view->programs, (size_t)count + 1));
	for (opa_index i = 1; i <= count; i++) {
		opa_index application = opa_processes(view->profile)[i].application;
		opa_text path = alias_of(view, index, i);
		view->programs[i] = application;
		if (path && by_image[application].differs)
			TRY(add_stand_in(view, path, &view->programs[i]));
	}
	return NULL;
}

struct opa_error *view_name_images(struct view *view)
{
	AUTO(alias_index_deinit) struct alias_index index = { 0 };
	AUTO_FREE struct started_as *by_image = NULL;
	opa_index recorded = opa_count(view->profile, OPA_IMAGES);
	TRY(alias_index_update(&index, view->profile));
	TRY(ALLOCATE(by_image, (size_t)recorded + 1));
	if (index.rows)
		survey_names(view, &index, by_image);
	TRY(list_programs(view, &index, by_image));

	opa_index count = opa_count(view->profile, OPA_IMAGES);
	TRY(ALLOCATE(view->image_paths, (size_t)count + 1));
	for (opa_index i = 0; i <= count; i++) {
		opa_text path = opa_images(view->profile)[i].path;
		if (i && i <= recorded && by_image[i].path && !by_image[i].differs)
			path = by_image[i].path;
		view->image_paths[i] = "[unknown]";
		if (path)
			TRY(view_text(view, path, &view->image_paths[i]));
	}
	return NULL;
}
