#include "input/coverage.h"

#include "common/text.h"

#include <math.h>

enum {
	IMAGES_LISTED = 3
};

void coverage_deinit(struct coverage *coverage)
{
	free(coverage->by_location.items);
}

struct opa_error *coverage_add(struct coverage *coverage, const struct opa_profile *profile,
			       const struct opa_sample *sample)
{
	opa_index leaf = opa_stacks(profile)[sample->stack].location;
	if (leaf >= coverage->by_location.count)
		TRY(vector_resize(&coverage->by_location, (size_t)leaf + 1));
	bool has_count = opa_events(profile)[sample->event].count_name;
	coverage->by_location.items[leaf] +=
		fabs((double)(has_count ? sample->count : sample->weight));
	coverage->any_samples = true;
	return NULL;
}

struct opa_error *coverage_add_all(struct coverage *coverage, const struct opa_profile *profile)
{
	for (opa_index i = 1; i <= opa_count(profile, OPA_SAMPLES); i++)
		TRY(coverage_add(coverage, profile, &opa_samples(profile)[i]));
	return NULL;
}

#define OTHER_BUILD                                                                                \
	"the file found is another build, and was not used; give the right one with --root or --image-path"

enum gap {
	GAP_NAME_REFUSED,
	GAP_LINE_REFUSED,
	GAP_NAME,
	GAP_LINE,
	GAP_NONE,
};

static const struct {
	const char *lack;
	const char *cause;
	double least_percent;
} gaps[] = {
	[GAP_NAME_REFUSED] = { "function name", OTHER_BUILD, 0 },
	[GAP_LINE_REFUSED] = { "source line", OTHER_BUILD, 0 },
	[GAP_NAME] = { "function name",
		       "the files were stripped or could not be found; install their debug symbols,"
		       " or give --image-path",
		       NOTABLE_PERCENT },
	[GAP_LINE] = { "source line",
		       "the files were built without -g, or they or their debug files could not be found",
		       NOTABLE_PERCENT },
};

struct tally {
	const struct coverage *coverage;
	const struct opa_profile *profile;
	struct opa_lookup *lookup;
	const char **other_builds;    ///< By image.
	double (*by_image)[GAP_NONE]; ///< Samples.
	double by_gap[GAP_NONE];
	double total;
};

static void tally_deinit(struct tally *tally)
{
	opa_lookup_destroy(tally->lookup);
	free(tally->other_builds);
	free(tally->by_image);
}

static enum gap gap_at(const struct tally *tally, const struct opa_location *location)
{
	uint64_t address = opa_lookup_address(location);
	if (location->frame || opa_find_line(tally->lookup, location->image, address))
		return GAP_NONE;
	opa_index symbol = opa_find_symbol(tally->lookup, location->image, address);
	bool has_name = opa_symbols(tally->profile)[symbol].name;
	if (has_name && !tally->coverage->lines)
		return GAP_NONE;
	if (tally->other_builds[location->image])
		return has_name ? GAP_LINE_REFUSED : GAP_NAME_REFUSED;
	if (!has_name)
		return GAP_NAME;
	if (tally->coverage->lines_optional)
		return GAP_NONE;
	// Few people have lines for the kernel, and nobody for stubs or most generated code.
	return opa_images(tally->profile)[location->image].kind == OPA_IMAGE_FILE &&
			       opa_symbols(tally->profile)[symbol].source != OPA_SOURCE_STUB
		       ? GAP_LINE
		       : GAP_NONE;
}

static struct opa_error *count_gaps(struct tally *tally)
{
	const struct opa_profile *profile = tally->profile;
	const struct coverage *coverage = tally->coverage;
	size_t images = (size_t)opa_count(profile, OPA_IMAGES) + 1;
	TRY(opa_lookup_create(profile, &tally->lookup));
	TRY(ALLOCATE(tally->by_image, images));
	TRY(ALLOCATE(tally->other_builds, images));
	for (size_t i = 1; coverage->search && i < images; i++)
		tally->other_builds[i] = file_search_other_build(
			coverage->search, opa_text_get(profile, opa_images(profile)[i].identity));

	for (size_t i = 0; i < coverage->by_location.count; i++) {
		const struct opa_location *location = &opa_locations(profile)[i];
		double samples = coverage->by_location.items[i];
		enum gap gap = samples > 0 ? gap_at(tally, location) : GAP_NONE;
		tally->total += samples;
		if (gap != GAP_NONE) {
			tally->by_gap[gap] += samples;
			tally->by_image[location->image][gap] += samples;
		}
	}
	return NULL;
}

static void print_worst_images(FILE *out, struct tally *tally, enum gap gap)
{
	const struct opa_profile *profile = tally->profile;
	for (int listed = 0; listed < IMAGES_LISTED; listed++) {
		opa_index worst = 0;
		for (opa_index i = 1; i <= opa_count(profile, OPA_IMAGES); i++)
			if (tally->by_image[i][gap] > tally->by_image[worst][gap])
				worst = i;
		double percent = 100 * tally->by_image[worst][gap] / tally->total;
		if (listed && percent <= gaps[gap].least_percent)
			break;
		struct opa_bytes path = opa_text_get(profile, opa_images(profile)[worst].path);
		fprintf(out, "%s%.1f%% in ", listed ? ", " : "", percent);
		text_print(out, path.size ? path : bytes_of("no known file"));
		if (gap < GAP_NAME && !bytes_are(path, tally->other_builds[worst])) {
			fputs(", which does not match ", out);
			text_print(out, bytes_of(tally->other_builds[worst]));
		}
		tally->by_image[worst][gap] = 0;
	}
}

struct opa_error *coverage_describe(const struct coverage *coverage,
				    const struct opa_profile *profile, char **ret)
{
	AUTO(tally_deinit) struct tally tally = { .coverage = coverage, .profile = profile };
	TRY(count_gaps(&tally));

	size_t size;
	FILE *out = open_memstream(ret, &size);
	if (!out)
		return error_no_memory();
	for (enum gap gap = 0; gap < GAP_NONE; gap++) {
		if (100 * tally.by_gap[gap] <= gaps[gap].least_percent * tally.total)
			continue;
		fprintf(out, "%s%.1f%% of samples have no %s (", ftell(out) ? "; " : "",
			100 * tally.by_gap[gap] / tally.total, gaps[gap].lack);
		print_worst_images(out, &tally, gap);
		fprintf(out, "): %s", gaps[gap].cause);
	}
	if (fclose(out))
		return error_no_memory();
	if (!size)
		free(TAKE(*ret));
	return NULL;
}
