#include "import/coverage.h"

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

static bool has_name(const struct opa_profile *profile, const struct opa_lookup *lookup,
		     const struct opa_location *location)
{
	uint64_t address = opa_lookup_address(location);
	return location->frame || opa_find_line(lookup, location->image, address) ||
	       opa_symbols(profile)[opa_find_symbol(lookup, location->image, address)].name;
}

static void print_worst_images(FILE *out, const struct opa_profile *profile, double *by_image,
			       double total)
{
	for (int listed = 0; listed < IMAGES_LISTED; listed++) {
		opa_index worst = 0;
		for (opa_index i = 1; i <= opa_count(profile, OPA_IMAGES); i++)
			if (by_image[i] > by_image[worst])
				worst = i;
		if (listed && 100 * by_image[worst] <= NOTABLE_PERCENT * total)
			break;
		opa_text path = opa_images(profile)[worst].path;
		fprintf(out, "%s%.1f%% in ", listed ? ", " : "", 100 * by_image[worst] / total);
		text_print(out, path ? opa_text_get(profile, path) : bytes_of("no known file"));
		by_image[worst] = 0;
	}
}

struct opa_error *coverage_describe(const struct coverage *coverage,
				    const struct opa_profile *profile, char **ret)
{
	AUTO(opa_lookup_guard) struct opa_lookup *lookup = NULL;
	AUTO_FREE double *by_image = NULL;
	TRY(opa_lookup_create(profile, &lookup));
	TRY(ALLOCATE(by_image, (size_t)opa_count(profile, OPA_IMAGES) + 1));
	double total = 0, unnamed = 0;
	for (size_t i = 0; i < coverage->by_location.count; i++) {
		const struct opa_location *location = &opa_locations(profile)[i];
		double samples = coverage->by_location.items[i];
		total += samples;
		if (samples > 0 && !has_name(profile, lookup, location)) {
			unnamed += samples;
			by_image[location->image] += samples;
		}
	}

	*ret = NULL;
	if (100 * unnamed <= NOTABLE_PERCENT * total)
		return NULL;
	size_t size;
	FILE *out = open_memstream(ret, &size);
	if (!out)
		return error_no_memory();
	fprintf(out, "%.1f%% of samples have no function name (", 100 * unnamed / total);
	print_worst_images(out, profile, by_image, total);
	fputs("): the files were stripped or could not be found", out);
	return fclose(out) ? error_no_memory() : NULL;
}
