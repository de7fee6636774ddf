/* Where a profile's samples lie, for the shares that lack names, lines or callers. */
#ifndef INPUT_COVERAGE_H
#define INPUT_COVERAGE_H

#include "symbols/find/finder.h"

/** Smaller gaps are in nearly every profile, and a warning that is always there goes unread. */
#define NOTABLE_PERCENT 1

static inline bool is_notable(double part, double whole)
{
	return 100 * part > NOTABLE_PERCENT * whole;
}

enum {
	CUT_OF_LATER_RELEASE = OPA_CUT_GO_GROWTH + 1,
	CUT_COUNT,
};

/** Set the first four members and zero the rest. Samples count whatever their sign. */
struct coverage {
	const struct file_search *search; ///< Optional: knows which files were of other builds.
	bool lines;			  ///< Source lines were looked for too.
	bool lines_optional;		  ///< Their lack counts only if another build is why.
	bool follows_stacks;		  ///< For `by_cut` and `has_callers`.

	double total;
	bool has_counts; ///< Some event counts samples, and has not only weights.
	VECTOR(double) by_location;
	double by_cut[CUT_COUNT];
	bool has_callers;
	char_vector cut_of_stack;
};

void coverage_deinit(struct coverage *coverage);

struct opa_error *coverage_add(struct coverage *coverage, const struct opa_profile *profile,
			       const struct opa_sample *sample);

#endif
