#include "input/duplicates.h"

void duplicate_search_deinit(struct duplicate_search *search)
{
	extent_index_deinit(&search->index);
	for (size_t i = 0; i < search->candidates.count; i++) {
		free(search->candidates.items[i].extents.items);
		free(search->candidates.items[i].checksums.items);
	}
	free(search->candidates.items);
}

struct opa_error *duplicate_search_add(struct duplicate_search *search,
				       const struct loaded_input *input)
{
	uint32_t place = (uint32_t)search->candidates.count;
	TRY(vector_push(&search->candidates, (struct candidate){ .name = input->name }));
	struct candidate *candidate = &search->candidates.items[place];
	if (input->failure)
		return NULL;
	const struct opa_profile *profile = input->target.profile;
	TRY(extent_index_describe(&search->index, profile, 1, place, &candidate->extents));
	for (size_t i = 0; i < candidate->extents.count; i++) {
		const struct extent *extent = &candidate->extents.items[i];
		candidate->exact_extents += extent_is_exact(extent);
		candidate->whole_parts += extent_is_whole(extent);
		candidate->exact_parts += extent_is_whole(extent) && extent_is_exact(extent);
	}
	candidate->parts = opa_count(profile, OPA_PARTS);
	for (opa_index i = 1; i <= candidate->parts; i++)
		candidate->duration += (double)opa_parts(profile)[i].duration;
	for (enum opa_table table = 0; table < OPA_TABLE_COUNT; table++)
		candidate->rows += opa_count(profile, table);
	candidate->count = input->count;
	candidate->weight = input->weight;
	candidate->is_original = !input->archive.was_rewritten;
	const u32_vector *checksums = &input->archive.checksums;
	return vector_append(&candidate->checksums, checksums->items,
			     input->notices.damaged ? checksums->count : 0);
}

/** An input comes before any that it holds. Names settle the rest, so that order does not. */
static int compare_candidates(const void *left, const void *right, void *context)
{
	const struct candidate *all = context;
	const struct candidate *a = &all[*(const uint32_t *)left],
			       *b = &all[*(const uint32_t *)right];
	int order = COMPARE(b->exact_parts, a->exact_parts) ?: COMPARE(b->parts, a->parts);
	// An imperfect copy holds no exact data, however much it claims.
	order = order ?: COMPARE(b->exact_extents > 0, a->exact_extents > 0);
	order = order ?: COMPARE(b->duration, a->duration) ?: COMPARE(b->count, a->count);
	order = order ?: COMPARE(b->weight, a->weight) ?: COMPARE(b->whole_parts, a->whole_parts);
	return order ?: COMPARE(b->rows, a->rows) ?: strcmp(a->name, b->name);
}

struct opa_error *error_partial_overlap(const char *first, const struct extent *a,
					const char *second, const struct extent *b)
{
	if (!extent_is_whole(a) && !extent_is_whole(b))
		return error_new(
			OPA_ERROR_USAGE,
			"%s and %s hold selections from one recording that may overlap, and neither"
			" holds the other; use the original recording in place of both",
			first, second);
	return error_new(
		OPA_ERROR_USAGE,
		"%s holds a damaged, unfinished or exported copy of a recording of which %s may have"
		" more; merge again from the original files",
		extent_is_whole(a) ? first : second, extent_is_whole(a) ? second : first);
}

/** Whether every block that could be read from the damaged @p inner is in @p outer too. */
static bool has_all_blocks(const struct candidate *outer, const struct candidate *inner)
{
	size_t found = 0;
	for (size_t i = 0; i < outer->checksums.count && found < inner->checksums.count; i++)
		found += outer->checksums.items[i] == inner->checksums.items[found];
	return found && found == inner->checksums.count;
}

/** Release 1.0's selections claim to be whole. Two that claim the same can be told by their size.
 */
static bool belies_its_claim(const struct candidate *outer, const struct candidate *inner)
{
	bool claims_the_same = outer->exact_parts == outer->extents.count &&
			       inner->exact_parts == inner->extents.count &&
			       outer->parts == inner->parts && outer->duration == inner->duration;
	return claims_the_same && !outer->is_original &&
	       (outer->count != inner->count || outer->weight != inner->weight);
}

static struct opa_error *check_wholly_held(const struct duplicate_search *search,
					   const struct candidate *candidate)
{
	AUTO_FREE extent_vector others = { 0 };
	for (size_t i = 0; i < candidate->extents.count; i++) {
		const struct extent *extent = &candidate->extents.items[i];
		TRY(extent_index_find(&search->index, extent, &others));
		if (!others.count)
			return error_new(
				OPA_ERROR_USAGE,
				"%s and %s share some recordings, and each has others, so"
				" neither can be left out; merge the files that one of them"
				" was made from instead",
				candidate->found_in, candidate->name);
		const struct candidate *holder = &search->candidates.items[others.items->input];
		if (belies_its_claim(holder, candidate))
			return error_new(
				OPA_ERROR_USAGE,
				"%s and %s are of one recording but hold different samples, and do not say"
				" which; use the original recording in place of both",
				holder->name, candidate->name);
		if (!has_all_blocks(holder, candidate) &&
		    !extents_cover(search->index.profile, others.items, others.count, extent))
			return error_partial_overlap(holder->name, others.items, candidate->name,
						     extent);
	}
	return NULL;
}

/** Enters the candidate, unless it may overlap one that was entered before. */
static struct opa_error *keep_if_new(struct duplicate_search *search, struct candidate *candidate)
{
	AUTO_FREE extent_vector others = { 0 };
	for (size_t i = 0; i < candidate->extents.count && !others.count; i++)
		TRY(extent_index_find(&search->index, &candidate->extents.items[i], &others));
	if (others.count)
		candidate->found_in = search->candidates.items[others.items->input].name;
	for (size_t i = 0; i < candidate->extents.count && !others.count; i++)
		TRY(extent_index_enter(&search->index, &candidate->extents.items[i]));
	return NULL;
}

struct opa_error *duplicate_search_finish(struct duplicate_search *search)
{
	struct candidate *candidates = search->candidates.items;
	AUTO_FREE u32_vector order = { 0 };
	for (uint32_t i = 0; i < search->candidates.count; i++)
		TRY(vector_push(&order, i));
	vector_sort(&order, compare_candidates, candidates);
	for (size_t i = 0; i < order.count; i++)
		TRY(keep_if_new(search, &candidates[order.items[i]]));
	// Only now, since the rest of a candidate may lie in smaller inputs.
	for (size_t i = 0; i < order.count; i++)
		if (candidates[i].found_in)
			TRY(check_wholly_held(search, &candidates[i]));
	return NULL;
}
