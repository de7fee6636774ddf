/* Finding the locations of the functions that stack: and stack-exclude: name. */
#include "convert/view/function_patterns.h"
#include "convert/view/generated_code.h"
#include "symbols/debug/demangle.h"
#include "symbols/debug/missing_lines.h"

struct search {
	struct opa_profile *profile;
	struct opa_lookup *lookup;
	bool *image_has_ada;
	struct intern names; ///< Of struct stored_name.
	VECTOR(struct location_name) uses;
	struct function_patterns patterns;
};

struct stored_name {
	opa_text symbol;
	opa_text name;
};

struct location_name {
	opa_index location;
	uint32_t name;
};

static void search_deinit(struct search *search)
{
	opa_lookup_destroy(search->lookup);
	free(search->image_has_ada);
	intern_deinit(&search->names);
	free(search->uses.items);
	function_patterns_deinit(&search->patterns);
}

static struct opa_error *add_name(struct search *search, opa_index location,
				  struct stored_name name)
{
	struct location_name use = { .location = location };
	if (!name.symbol)
		return NULL;
	if (search->image_has_ada[opa_locations(search->profile)[location].image]) {
		AUTO(arena_deinit) struct arena scratch = { 0 };
		struct opa_bytes plain;
		TRY(demangle_ada(&scratch, opa_text_get(search->profile, name.name), &plain));
		TRY(opa_text_add(search->profile, plain, &name.name));
	}
	TRY(intern_add(&search->names, &name, &use.name));
	return vector_push(&search->uses, use);
}

static struct opa_error *list_names(struct search *search, opa_index index)
{
	const struct opa_profile *profile = search->profile;
	const struct opa_location *location = &opa_locations(profile)[index];
	uint64_t address = opa_lookup_address(location);
	opa_index frame = location->frame;
	if (!frame) {
		opa_text symbol =
			opa_symbols(
				profile)[opa_find_symbol(search->lookup, location->image, address)]
				.name;
		TRY(add_name(search, index, (struct stored_name){ symbol, symbol }));
		frame = opa_lines(profile)[opa_find_line(search->lookup, location->image, address)]
				.frame;
	}
	for (; frame; frame = opa_frames(profile)[frame].parent) {
		const struct opa_function *function =
			&opa_functions(profile)[opa_frames(profile)[frame].function];
		TRY(add_name(search, index,
			     (struct stored_name){ function->linkage_name ?: function->name,
						   function->name ?: function->linkage_name }));
	}
	return NULL;
}

static struct opa_error *match_names(struct search *search, bool *ret)
{
	AUTO_FREE struct function_names *functions = NULL;
	TRY(ALLOCATE(functions, (size_t)search->names.count));
	for (uint32_t i = 1; i <= search->names.count; i++) {
		struct stored_name *stored = intern_row(&search->names, i);
		opa_text symbol = stored->symbol;
		TRY(name_without_tier(search->profile, &symbol));
		functions[i - 1] =
			(struct function_names){ opa_text_get(search->profile, symbol),
						 opa_text_get(search->profile, stored->name).data };
	}
	return function_patterns_match(&search->patterns, functions, search->names.count, ret + 1);
}

struct opa_error *find_stack_functions(const selection_values *lists, const char *input_name,
				       const struct import_target *target, bool *ret)
{
	struct opa_profile *profile = target->profile;
	AUTO(search_deinit)
	struct search search = { profile, .names = INTERN_OF(struct stored_name, name),
				 .patterns.takes_clones = true };
	for (size_t i = 0; i < lists->count; i++)
		TRY(function_patterns_add(&search.patterns, lists->items[i].text));
	TRY(profile_complete(profile, COMPLETE_LINES, target->search, target->notices));
	TRY(opa_lookup_create(profile, &search.lookup));
	TRY(find_ada_images(profile, &search.image_has_ada));
	for (opa_index i = 1; i <= opa_count(profile, OPA_LOCATIONS); i++)
		TRY(list_names(&search, i));

	AUTO_FREE bool *matches = NULL;
	TRY(ALLOCATE(matches, (size_t)search.names.count + 1));
	TRY(match_names(&search, matches));
	for (size_t i = 0; i < search.uses.count; i++)
		ret[search.uses.items[i].location] |= matches[search.uses.items[i].name];
	return function_patterns_warn(&search.patterns, input_name, target->notices);
}
