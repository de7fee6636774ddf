#include "input/portions.h"

#include "common/intern.h"

#include <sys/param.h>

struct opa_error *keep_only_run_ids(void *unused, enum opa_table table, void *row)
{
	struct opa_run *run = row;
	if (table == OPA_RUNS)
		*run = (struct opa_run){ .id = run->id };
	return NULL;
}

struct opa_error *portions_list(const struct opa_profile *profile, portion_vector *ret)
{
	AUTO(intern_deinit) struct intern divided = INTERN_OF(struct opa_part, number);
	for (opa_index i = 1; i <= opa_count(profile, OPA_PORTIONS); i++) {
		struct opa_portion portion = opa_portions(profile)[i];
		struct opa_part part = { .run = portion.run, .number = portion.number };
		portion.copies = MAX(portion.copies, 1);
		TRY(intern_add(&divided, &part, &(uint32_t){ 0 }));
		TRY(vector_push(ret, portion));
	}
	for (opa_index i = 1; i <= opa_count(profile, OPA_PARTS); i++) {
		const struct opa_part *part = &opa_parts(profile)[i];
		struct opa_portion whole = {
			.end = UINT64_MAX,
			.size = (uint64_t)MAX(part->duration, 0),
			.run = part->run,
			.number = part->number,
			// The block that counted the first copy may have been lost.
			.copies = part->run ? MAX(part->copies, 1) : part->copies,
			.damaged = part->damaged,
		};
		if (part->copies > 0 || !intern_find(&divided, part))
			TRY(vector_push(ret, whole));
	}
	return NULL;
}

static int compare_portions(const void *left, const void *right, void *unused)
{
	const struct opa_portion *a = left, *b = right;
	return COMPARE(a->run, b->run) ?: COMPARE(a->number, b->number) ?: COMPARE(a->start, b->start) ?: COMPARE(a->offset, b->offset);
}

/** Some portions of one part, taken together. */
struct joined_part {
	struct opa_part part;
	size_t count;
	bool has_filters;
	bool has_gaps; ///< Some of the part's time is in none of them.
};

/** Joins the sorted portions from @p first on that are of the same part. */
static struct opa_error *join_part(const struct opa_portion *first, const struct opa_portion *end,
				   struct joined_part *ret)
{
	*ret = (struct joined_part){ .part = { .run = first->run, .number = first->number } };
	uint64_t claimed = 0, recorded = 0;
	for (const struct opa_portion *next = first;
	     next < end && next->run == first->run && next->number == first->number; next++) {
		uint64_t size = MIN(next->size, (uint64_t)INT64_MAX);
		uint64_t stop = MIN(next->offset, (uint64_t)INT64_MAX) + size;
		// Whole copies each take their time, but selections by other things share theirs.
		if (!portion_is_whole(next))
			size = MIN(size, stop - MIN(stop, recorded));
		TRY(checked_add(&ret->part.duration, (int64_t)size));
		TRY(checked_add(&ret->part.copies, portion_is_whole(next) ? next->copies : 0));
		ret->part.damaged |= next->damaged != 0;
		ret->has_filters |= next->filter != 0;
		ret->has_gaps |= next->start > claimed || (next->size && next->offset > recorded);
		claimed = MAX(claimed, next->end);
		recorded = next->size ? MAX(recorded, stop) : recorded;
		ret->count++;
	}
	ret->has_gaps |= claimed != UINT64_MAX;
	return NULL;
}

/** Gives by run whether the figures of its selections show that they hold every sample. */
static struct opa_error *list_full_runs(const struct opa_profile *profile, bool **ret)
{
	TRY(ALLOCATE(*ret, (size_t)opa_count(profile, OPA_RUNS) + 1));
	for (opa_index i = 1; i <= opa_count(profile, OPA_CAVEATS); i++) {
		const struct opa_caveat *caveat = &opa_caveats(profile)[i];
		if (caveat_is(profile, caveat, CAVEAT_SELECTION))
			(*ret)[caveat->run] = caveat->total > 0 && caveat->amount == caveat->total;
	}
	return NULL;
}

/** Stores the portions from *at on that are of one run, and tells whether they make all of it. */
static struct opa_error *store_run(struct opa_profile *profile, const portion_vector *portions,
				   size_t *at, bool *is_full)
{
	const struct opa_portion *first = &portions->items[*at], *end = vector_end(portions);
	const struct opa_portion *next = first;
	AUTO_FREE VECTOR(struct opa_part) parts = { 0 };
	bool joins = true;
	while (next < end && next->run == first->run) {
		struct joined_part joined;
		TRY(join_part(next, end, &joined));
		TRY(vector_push(&parts, joined.part));
		bool is_one_whole = joined.count == 1 && portion_is_whole(next);
		joins &= is_one_whole || (!joined.has_gaps && !joined.part.damaged &&
					  !joined.part.copies && (!joined.has_filters || *is_full));
		next += joined.count;
	}
	for (const struct opa_portion *portion = first; portion < next; portion++)
		joins &= portion_is_whole(portion) || portion->copies == 1;

	for (size_t i = 0; i < parts.count; i++) {
		if (joins && first->run)
			parts.items[i].copies = MAX(parts.items[i].copies, 1);
		TRY(opa_add_part(profile, &parts.items[i], NULL));
	}
	for (const struct opa_portion *portion = first; !joins && portion < next; portion++)
		if (!portion_is_whole(portion))
			TRY(opa_add_portion(profile, portion, NULL));
	*at += (size_t)(next - first);
	*is_full = joins;
	return NULL;
}

struct opa_error *portions_store(struct opa_profile *profile, portion_vector *portions)
{
	AUTO_FREE bool *is_full = NULL;
	TRY(list_full_runs(profile, &is_full));
	profile_clear(profile, OPA_PARTS);
	profile_clear(profile, OPA_PORTIONS);
	vector_sort(portions, compare_portions, NULL);
	for (size_t at = 0; at < portions->count;)
		TRY(store_run(profile, portions, &at, &is_full[portions->items[at].run]));

	AUTO_FREE VECTOR(struct opa_caveat) caveats = { 0 };
	TRY(vector_append(&caveats, opa_caveats(profile) + 1, opa_count(profile, OPA_CAVEATS)));
	profile_clear(profile, OPA_CAVEATS);
	for (size_t i = 0; i < caveats.count; i++)
		if (!is_full[caveats.items[i].run] ||
		    !caveat_is(profile, &caveats.items[i], CAVEAT_SELECTION))
			TRY(opa_add_caveat(profile, &caveats.items[i], NULL));
	return NULL;
}
