/* Naming the functions that sampled code calls, though they were not sampled themselves. */
#include "symbols/debug/bfd_file.h"
#include "symbols/debug/disassemble.h"
#include "symbols/name/missing_names.h"

struct survey {
	struct opa_profile *profile;
	struct opa_lookup *lookup;
	struct contents *contents;
	struct opa_symbol function;
	uint64_t bias; ///< From the function's image addresses to link addresses.
	location_vector targets;
};

static void survey_deinit(struct survey *survey)
{
	opa_lookup_destroy(survey->lookup);
	contents_destroy(survey->contents);
	free(survey->targets.items);
}

static struct opa_error *note_target(void *context, uint64_t address, struct opa_bytes *unused)
{
	struct survey *survey = context;
	struct opa_location target = { address - survey->bias, survey->function.image, 0, 0 };
	if (opa_link_address(survey->lookup, target.image, target.address) != address ||
	    opa_find_symbol(survey->lookup, target.image, target.address))
		return NULL;
	return vector_push(&survey->targets, target);
}

static struct opa_error *survey_function(struct survey *survey)
{
	const struct opa_symbol *function = &survey->function;
	if (!disassemble_format(&opa_images(survey->profile)[function->image]))
		return NULL;
	const struct code *code;
	TRY(contents_code(survey->contents, function->image, function->start, function->size,
			  &code));
	struct disassembly request = {
		.profile = survey->profile,
		.function = function,
		.address = opa_link_address(survey->lookup, function->image, function->start),
		.describe = note_target,
		.context = survey,
	};
	survey->bias = request.address - function->start;
	return disassemble(&request, code);
}

struct opa_error *profile_name_call_targets(struct opa_profile *profile, struct file_search *search,
					    struct notices *notices)
{
	AUTO(survey_deinit) struct survey survey = { .profile = profile };
	TRY(opa_lookup_create(profile, &survey.lookup));
	TRY(contents_create(profile, search, notices, &survey.contents));
	AUTO_FREE bool *is_sampled = NULL;
	TRY(ALLOCATE(is_sampled, (size_t)opa_count(profile, OPA_SYMBOLS) + 1));
	for (opa_index i = 1; i <= opa_count(profile, OPA_SAMPLES); i++) {
		opa_index leaf = opa_stacks(profile)[opa_samples(profile)[i].stack].location;
		const struct opa_location *location = &opa_locations(profile)[leaf];
		is_sampled[opa_find_symbol(survey.lookup, location->image,
					   opa_lookup_address(location))] = true;
	}
	for (opa_index i = 1; i <= opa_count(profile, OPA_SYMBOLS); i++) {
		survey.function = opa_symbols(profile)[i];
		if (is_sampled[i])
			TRY(survey_function(&survey));
	}
	AUTO(finder_deinit) struct finder finder = { 0 };
	TRY(finder_init_with_pe(&finder, profile, search, notices));
	struct name_sources sources = { finder_as_source(&finder), search->kallsyms,
					.add_stubs = add_stubs_by_bfd, .notices = notices };
	return profile_add_names_at(profile, &survey.targets, &sources);
}
