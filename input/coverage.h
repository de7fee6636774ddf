/* How much of a profile has no names. Zeroed means that no samples have been seen. */
#ifndef INPUT_COVERAGE_H
#define INPUT_COVERAGE_H

#include "symbols/find/finder.h"

/** Smaller gaps are in nearly every profile, and a warning that is always there goes unread. */
#define NOTABLE_PERCENT 1

struct coverage {
	VECTOR(double) by_location; ///< Samples, of either sign.
	bool any_samples;
	const struct file_search *search; ///< Optional: knows which files were of other builds.
	bool lines;			  ///< Source lines were looked for too.
	bool lines_optional;		  ///< Their lack counts only if another build is why.
};

void coverage_deinit(struct coverage *coverage);

struct opa_error *coverage_add(struct coverage *coverage, const struct opa_profile *profile,
			       const struct opa_sample *sample);

/** Adds the samples that @p profile holds. Their cache misses overlap, unlike single ones'. */
struct opa_error *coverage_add_all(struct coverage *coverage, const struct opa_profile *profile);

/** Says what share of the samples lacks what, and where; NULL if too few. The caller frees it. */
struct opa_error *coverage_describe(const struct coverage *coverage,
				    const struct opa_profile *profile, char **ret);

#endif
