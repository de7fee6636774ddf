#include "merge/duplicates.h"

#include <math.h>

struct opa_error *candidate_describe(const struct stage *stage, struct candidate *candidate)
{
	candidate->name = stage->name;
	if (stage->failure)
		return NULL;
	TRY(vector_append(&candidate->holdings, stage->holdings.items, stage->holdings.count));
	for (size_t i = 0; i < candidate->holdings.count; i++) {
		candidate->damaged_parts += candidate->holdings.items[i].damaged;
		candidate->duration += (double)candidate->holdings.items[i].duration;
	}
	const struct opa_profile *profile = stage->summing.profile;
	candidate->rows = opa_count(profile, OPA_SAMPLES);
	for (opa_index i = 1; i <= candidate->rows; i++)
		candidate->magnitude += fabs((double)opa_samples(profile)[i].count) +
					fabs((double)opa_samples(profile)[i].weight);
	for (enum opa_table table = 0; table < OPA_SAMPLES; table++)
		candidate->rows += opa_count(profile, table);
	return NULL;
}

/** An input comes before any that it holds. Names settle the rest, so that order does not. */
static int compare_candidates(const void *left, const void *right, void *context)
{
	const struct candidate *all = context;
	const struct candidate *a = &all[*(const size_t *)left], *b = &all[*(const size_t *)right];
	size_t a_count = a->holdings.count, b_count = b->holdings.count;
	return COMPARE(b_count - b->damaged_parts, a_count - a->damaged_parts) ?:
	       COMPARE(b_count, a_count) ?: COMPARE(b->duration, a->duration) ?:
	       COMPARE(b->magnitude, a->magnitude) ?: COMPARE(b->rows, a->rows) ?:
	       strcmp(a->name, b->name);
}

/** The ledger's first entry for any of the candidate's parts, or NULL. */
static const struct holding *first_shared(const struct intern *ledger,
					  const struct candidate *candidate)
{
	const struct holding *held = NULL;
	for (size_t i = 0; !held && i < candidate->holdings.count; i++)
		held = ledger_find(ledger, &candidate->holdings.items[i]);
	return held;
}

static struct opa_error *check_wholly_held(const struct intern *ledger,
					   const struct candidate *candidate)
{
	for (size_t i = 0; i < candidate->holdings.count; i++) {
		const struct holding *part = &candidate->holdings.items[i];
		const struct holding *held = ledger_find(ledger, part);
		if (!held)
			return error_new(
				OPA_ERROR_USAGE,
				"%s and %s share some recordings, and each has others, so"
				" neither can be left out; merge the files that one of them"
				" was made from instead",
				candidate->found_in, candidate->name);
		if (held->duration < part->duration || (held->damaged && !part->damaged))
			return error_new(
				OPA_ERROR_USAGE,
				"%s holds a damaged or unfinished copy of a recording of"
				" which %s has more; leave one out, or merge again from the"
				" original files",
				held->holder, candidate->name);
	}
	return NULL;
}

struct opa_error *duplicates_find(struct candidate *candidates, size_t count)
{
	AUTO_FREE VECTOR(size_t) order = { 0 };
	for (size_t i = 0; i < count; i++)
		TRY(vector_push(&order, i));
	vector_sort(&order, compare_candidates, candidates);

	AUTO(intern_deinit) struct intern ledger = LEDGER_EMPTY;
	for (size_t i = 0; i < count; i++) {
		struct candidate *candidate = &candidates[order.items[i]];
		const struct holding *held = first_shared(&ledger, candidate);
		if (held)
			candidate->found_in = held->holder;
		else
			TRY(ledger_enter(&ledger, &candidate->holdings, "leave one out"));
	}
	// Only now, since the rest of a candidate may lie in smaller inputs.
	for (size_t i = 0; i < count; i++)
		if (candidates[i].found_in)
			TRY(check_wholly_held(&ledger, &candidates[i]));
	return NULL;
}
