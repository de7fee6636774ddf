#include "input/extent_index.h"

#include "input/portions.h"

enum {
	/** Stands beside enum opa_origin_kind, for a run's own id. */
	RUN_ID = 0
};

/** The entries that are known by one name. */
struct chain {
	opa_text id;
	uint32_t kind;
	uint32_t number;

	uint32_t first; ///< One more than a place among the entries, or 0.
	uint32_t length;
};

struct run_copy {
	opa_index run;

	uint64_t sum;
};

void extent_index_deinit(struct extent_index *index)
{
	opa_profile_destroy(index->profile);
	free(index->last_origin.items);
	free(index->previous_origin.items);
	intern_deinit(&index->chains);
	free(index->entries.items);
}

/** Notes the other names of the source's runs, and gives by run what its copies add up to. */
static struct opa_error *read_origins(struct extent_index *index, struct copier *copier,
				      opa_index first, struct intern *copies)
{
	const struct opa_profile *source = copier->source;
	for (opa_index i = first; i <= opa_count(source, OPA_ORIGINS); i++) {
		const struct opa_origin *origin = &opa_origins(source)[i];
		if (origin->kind == OPA_ORIGIN_DAMAGED || origin->kind == OPA_ORIGIN_EXPORT) {
			struct run_copy *copy;
			TRY(intern_get(copies, &(struct run_copy){ .run = origin->run }, &copy));
			copy->sum += fingerprint_number(
				hash_fingerprint(opa_text_get(source, origin->id)));
			continue;
		}
		opa_index row, known = opa_count(index->profile, OPA_ORIGINS);
		TRY(copier_copy(copier, OPA_ORIGINS, i, &row));
		if (row <= known)
			continue;
		opa_index run = opa_origins(index->profile)[row].run;
		TRY(vector_resize(&index->last_origin,
				  (size_t)opa_count(index->profile, OPA_RUNS) + 1));
		TRY(vector_resize(&index->previous_origin, (size_t)row + 1));
		index->previous_origin.items[row] = index->last_origin.items[run];
		index->last_origin.items[run] = row;
	}
	return NULL;
}

struct opa_error *extent_index_describe(struct extent_index *index,
					const struct opa_profile *source, opa_index first_origin,
					uint32_t input, extent_vector *ret)
{
	if (!index->profile) {
		TRY(opa_profile_create(&index->profile));
		index->chains = INTERN_OF(struct chain, number);
	}
	AUTO(copier_deinit)
	struct copier copier = { index->profile, source, .rewrite = keep_only_run_ids };
	AUTO(intern_deinit) struct intern copies = INTERN_OF(struct run_copy, run);
	AUTO_FREE portion_vector portions = { 0 };
	TRY(read_origins(index, &copier, first_origin, &copies));
	TRY(portions_list(source, &portions));
	for (size_t i = 0; i < portions.count; i++) {
		struct extent extent = { .portion = portions.items[i], .input = input };
		if (!opa_runs(source)[extent.portion.run].id)
			continue;
		uint32_t row = intern_find(&copies, &extent.portion.run);
		extent.copy = row ? ((struct run_copy *)intern_row(&copies, row))->sum : 0;
		TRY(copier_copy_references(&copier, OPA_PORTIONS, &extent.portion));
		TRY(vector_push(ret, extent));
	}
	return NULL;
}

static opa_index last_origin_of(const struct extent_index *index, opa_index run)
{
	return run < index->last_origin.count ? index->last_origin.items[run] : 0;
}

static struct opa_error *search_chain(const struct extent_index *index, opa_text id, uint32_t kind,
				      const struct extent *extent, extent_vector *ret)
{
	uint32_t row = intern_find(&index->chains,
				   &(struct chain){ id, kind, .number = extent->portion.number });
	uint32_t link = row ? ((struct chain *)intern_row(&index->chains, row))->first : 0;
	for (; link; link = index->entries.items[link - 1].next) {
		const struct extent *other = &index->entries.items[link - 1].extent;
		bool is_new = kind == RUN_ID || other->portion.run != extent->portion.run;
		bool is_same = kind != OPA_ORIGIN_START || other->portion.damaged ||
			       extent->portion.damaged;
		if (is_new && is_same && extents_may_overlap(index->profile, extent, other))
			TRY(vector_push(ret, *other));
	}
	return NULL;
}

struct opa_error *extent_index_find(const struct extent_index *index, const struct extent *extent,
				    extent_vector *ret)
{
	ret->count = 0;
	opa_index run = extent->portion.run;
	opa_text id = opa_runs(index->profile)[run].id;
	TRY(search_chain(index, id, RUN_ID, extent, ret));
	TRY(search_chain(index, id, OPA_ORIGIN_CONTENT, extent, ret));
	for (opa_index i = last_origin_of(index, run); i; i = index->previous_origin.items[i]) {
		const struct opa_origin *origin = &opa_origins(index->profile)[i];
		if (origin->kind == OPA_ORIGIN_CONTENT)
			TRY(search_chain(index, origin->id, RUN_ID, extent, ret));
		else if (origin->kind == OPA_ORIGIN_SAMPLES || origin->kind == OPA_ORIGIN_START)
			TRY(search_chain(index, origin->id, origin->kind, extent, ret));
	}
	return NULL;
}

static struct opa_error *enter_under(struct extent_index *index, opa_text id, uint32_t kind,
				     const struct extent *extent)
{
	struct chain *chain;
	TRY(intern_get(&index->chains,
		       (&(struct chain){ id, kind, .number = extent->portion.number }), &chain));
	if (kind == RUN_ID && chain->length == MAX_PORTIONS_OF_PART)
		return error_new(OPA_ERROR_LIMIT,
				 "selections from one recording are past the limit of %d",
				 MAX_PORTIONS_OF_PART);
	TRY(vector_push(&index->entries, (struct index_entry){ *extent, chain->first }));
	chain->first = (uint32_t)index->entries.count;
	chain->length++;
	return NULL;
}

struct opa_error *extent_index_enter(struct extent_index *index, const struct extent *extent)
{
	opa_index run = extent->portion.run;
	TRY(enter_under(index, opa_runs(index->profile)[run].id, RUN_ID, extent));
	for (opa_index i = last_origin_of(index, run); i; i = index->previous_origin.items[i]) {
		const struct opa_origin *origin = &opa_origins(index->profile)[i];
		if (origin->kind != RUN_ID)
			TRY(enter_under(index, origin->id, origin->kind, extent));
	}
	return NULL;
}
