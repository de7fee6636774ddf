/* The parts of runs that a profile holds, and the portions of them that selections have left. */
#ifndef INPUT_PORTIONS_H
#define INPUT_PORTIONS_H

#include "format/copier.h"

typedef VECTOR(struct opa_portion) portion_vector;

static inline bool portion_is_whole(const struct opa_portion *portion)
{
	return !portion->filter && !portion->start && portion->end == UINT64_MAX;
}

/** Such a filter lists no values. Its one hash stands for the locations that it looked for. */
static inline bool property_is_of_stacks(uint32_t property)
{
	return property == OPA_PROPERTY_IN_STACK || property == OPA_PROPERTY_NOT_IN_STACK;
}

/** Appends the profile's portions, and one for each part that it holds whole. */
struct opa_error *portions_list(const struct opa_profile *profile, portion_vector *ret);

/**
 * Replaces the profile's parts and portions with these, which it sorts. A part lasts as long as its
 * portions do together, and portions that make up all of a run become whole parts again.
 */
struct opa_error *portions_store(struct opa_profile *profile, portion_vector *portions);

/** The caveat whose figures say how many of a run's samples its portions hold. */
static inline struct caveat selection_caveat(void)
{
	return (struct caveat){
		.kind = CAVEAT_SELECTION,
		.cause = "it holds only a selection from what was recorded",
		.cure = "read the original for the rest",
		.unit = "the samples",
	};
}

static inline bool caveat_is(const struct opa_profile *profile, const struct opa_caveat *caveat,
			     const char *kind)
{
	return bytes_are(opa_text_get(profile, caveat->kind), kind);
}

/** For a copier: a run then has only its id, and so never displaces a fuller row. */
struct opa_error *keep_only_run_ids(void *unused, enum opa_table table, void *row);

#endif
