/* The shares of samples that lack names or lines, each with its own cause. */
#include "format/image_description.h"
#include "input/caveat_list.h"

#include <elf.h>

enum {
	IMAGES_LISTED = 3
};

enum gap {
	GAP_NONE,
	GAP_NAME_REFUSED,
	GAP_LINE_REFUSED,
	GAP_STRIPPED,
	GAP_NO_FILE,
	GAP_NOT_PRINTED,
	GAP_KERNEL,
	GAP_JIT,
	GAP_JVM,
	GAP_UNMAPPED,
	GAP_AMBIGUOUS,
	GAP_LINE,
	GAP_COUNT,
};

#define NO_NAME "have no function name"
#define OTHER_BUILD                                                                                \
	"the file found is another build; give the right one with --root or --image-path"

static const struct {
	const char *kind;
	const char *lack;
	const char *cause;
} gaps[GAP_COUNT] = {
	[GAP_NAME_REFUSED] = { "other-build", NO_NAME, OTHER_BUILD },
	[GAP_LINE_REFUSED] = { "other-build", "have no source line", OTHER_BUILD },
	[GAP_STRIPPED] = { "stripped", NO_NAME,
			   "it is stripped; install its debug symbols, or give --image-path" },
	[GAP_NO_FILE] = { "missing-file", NO_NAME,
			  "its file was not found; give --root or --image-path" },
	[GAP_NOT_PRINTED] = { "names-not-printed", NO_NAME,
			      "perf script printed none; run it with the fields sym and dso, where the symbols are" },
	[GAP_KERNEL] = { "kernel-names", NO_NAME,
			 "the kernel's symbols were hidden or not kept; record as root, or give --kallsyms" },
	[GAP_JIT] = { "jit-names", NO_NAME,
		      "it is generated code; have its JIT write a perf map or a jitdump" },
	[GAP_JVM] = { "jvm-names", NO_NAME,
		      "it is code that a JVM generated; record with 'operf --java'" },
	[GAP_UNMAPPED] = { "unmapped", NO_NAME,
			   "they lie in a guest, in firmware or in a mapping that was not recorded" },
	[GAP_AMBIGUOUS] = { "ambiguous-names", "may have the wrong name",
			    "a JIT reused their addresses at unknown times; have it write a jitdump" },
	[GAP_LINE] = { "missing-lines", "have no source line",
		       "no debug information was found; build with -g, or give --root or --image-path" },
};

struct gap_survey {
	const struct coverage *coverage;
	const struct opa_profile *profile;
	struct opa_lookup *lookup;
	const char **other_builds;     ///< By image.
	enum gap *unnamed;	       ///< By image: why an address in it would have no name.
	double (*by_image)[GAP_COUNT]; ///< Samples.
	double by_gap[GAP_COUNT];
};

static void gap_survey_deinit(struct gap_survey *survey)
{
	opa_lookup_destroy(survey->lookup);
	free(survey->other_builds);
	free(survey->unnamed);
	free(survey->by_image);
}

static bool has_jvm(const struct opa_profile *profile)
{
	for (opa_index i = 1; i <= opa_count(profile, OPA_IMAGES); i++)
		if (bytes_end_with(opa_text_get(profile, opa_images(profile)[i].path),
				   "/libjvm.so"))
			return true;
	return false;
}

static enum gap why_unnamed(const struct opa_image *image, bool with_jvm)
{
	switch (image->kind) {
	case OPA_IMAGE_KERNEL:
	case OPA_IMAGE_MODULE:
		return GAP_KERNEL;
	case OPA_IMAGE_JIT:
	case OPA_IMAGE_ANONYMOUS:
		return with_jvm ? GAP_JVM : GAP_JIT;
	default:
		if (image_is_from_text(image))
			return GAP_NOT_PRINTED;
		// An image has a machine once its file has been seen.
		return image->machine != EM_NONE ? GAP_STRIPPED : GAP_NO_FILE;
	}
}

static struct opa_error *judge_images(struct gap_survey *survey)
{
	const struct opa_profile *profile = survey->profile;
	const struct file_search *search = survey->coverage->search;
	size_t count = (size_t)opa_count(profile, OPA_IMAGES) + 1;
	TRY(ALLOCATE(survey->by_image, count));
	TRY(ALLOCATE(survey->other_builds, count));
	TRY(ALLOCATE(survey->unnamed, count));
	survey->unnamed[0] =
		count == 1 && profile_is_from_text(profile) ? GAP_NOT_PRINTED : GAP_UNMAPPED;
	bool with_jvm = has_jvm(profile);
	for (size_t i = 1; i < count; i++) {
		const struct opa_image *image = &opa_images(profile)[i];
		if (search)
			survey->other_builds[i] = file_search_other_build(
				search, opa_text_get(profile, image->identity));
		survey->unnamed[i] =
			survey->other_builds[i] ? GAP_NAME_REFUSED : why_unnamed(image, with_jvm);
	}
	return NULL;
}

static enum gap gap_at(const struct gap_survey *survey, const struct opa_location *location)
{
	const struct opa_profile *profile = survey->profile;
	const struct opa_image *image = &opa_images(profile)[location->image];
	uint64_t address = opa_lookup_address(location);
	if (location->frame)
		return bytes_are(opa_text_get(profile, image->path), AMBIGUOUS_JIT_IMAGE)
			       ? GAP_AMBIGUOUS
			       : GAP_NONE;
	const struct opa_symbol *symbol =
		&opa_symbols(profile)[opa_find_symbol(survey->lookup, location->image, address)];
	if (symbol->source == OPA_SOURCE_JIT_AMBIGUOUS)
		return GAP_AMBIGUOUS;
	if ((symbol->name && !survey->coverage->lines) ||
	    opa_find_line(survey->lookup, location->image, address))
		return GAP_NONE;
	if (!symbol->name)
		return survey->unnamed[location->image];
	if (survey->other_builds[location->image])
		return GAP_LINE_REFUSED;
	// Few people have lines for the kernel, and nobody for stubs or most generated code.
	bool could_have_lines = image->kind == OPA_IMAGE_FILE && symbol->source != OPA_SOURCE_STUB;
	return could_have_lines && !survey->coverage->lines_optional ? GAP_LINE : GAP_NONE;
}

static bool is_refusal(enum gap gap)
{
	return gap == GAP_NAME_REFUSED || gap == GAP_LINE_REFUSED;
}

/** Names the images with the most of a gap, and takes them out of the survey. */
static struct opa_error *name_worst_images(struct gap_survey *survey, enum gap gap,
					   struct arena *arena, struct opa_bytes *ret)
{
	const struct opa_profile *profile = survey->profile;
	*ret = bytes_of("");
	for (int listed = 0; listed < IMAGES_LISTED; listed++) {
		opa_index worst = 0;
		for (opa_index i = 1; i <= opa_count(profile, OPA_IMAGES); i++)
			if (survey->by_image[i][gap] > survey->by_image[worst][gap])
				worst = i;
		double samples = survey->by_image[worst][gap], total = survey->coverage->total;
		if (listed && (is_refusal(gap) ? samples <= 0 : !is_notable(samples, total)))
			break;
		struct opa_bytes path = opa_text_get(profile, opa_images(profile)[worst].path);
		const char *other = is_refusal(gap) && !bytes_are(path, survey->other_builds[worst])
					    ? survey->other_builds[worst]
					    : NULL;
		TRY(arena_format(arena, ret, "%s%s%.1f%% in %s%s%s", ret->data, listed ? ", " : "",
				 100 * samples / total, path.size ? path.data : "no known file",
				 other ? ", which does not match " : "", other ?: ""));
		survey->by_image[worst][gap] = 0;
	}
	return NULL;
}

struct opa_error *list_missing_names(const struct caveat_request *request, struct caveat_list *list)
{
	const struct coverage *coverage = request->coverage;
	AUTO(gap_survey_deinit)
	struct gap_survey survey = { .coverage = coverage, .profile = request->profile };
	TRY(opa_lookup_create(request->profile, &survey.lookup));
	TRY(judge_images(&survey));
	for (size_t i = 0; i < coverage->by_location.count; i++) {
		const struct opa_location *location = &opa_locations(request->profile)[i];
		double samples = coverage->by_location.items[i];
		enum gap gap = samples > 0 ? gap_at(&survey, location) : GAP_NONE;
		survey.by_gap[gap] += samples;
		survey.by_image[location->image][gap] += samples;
	}

	for (enum gap gap = GAP_NONE + 1; gap < GAP_COUNT; gap++) {
		double share = survey.by_gap[gap] / coverage->total;
		if (is_refusal(gap) ? share <= 0 : !is_notable(share, 1))
			continue;
		struct opa_bytes images;
		TRY(name_worst_images(&survey, gap, &list->texts, &images));
		TRY(caveat_list_add(
			list,
			(struct listed_caveat){ gaps[gap].kind, .share = share, .is_news = true },
			"%.1f%% of samples %s (%s): %s", 100 * share, gaps[gap].lack, images.data,
			gaps[gap].cause));
	}
	return NULL;
}
