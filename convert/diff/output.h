/* Printing a comparison. Write errors show in ferror(). */
#ifndef CONVERT_DIFF_OUTPUT_H
#define CONVERT_DIFF_OUTPUT_H

#include "convert/diff/comparison.h"

#include <stdio.h>

#define SAMPLING_ALONE                                                                             \
	"Intervals come from sampling alone. Runs vary by more than that, so give several on each side."

struct diff_job {
	const struct comparison *comparison;
	FILE *out;
	bool shows_all; ///< Also the functions whose change is within noise.
	bool has_limit;
	double limit; ///< For comparison_is_regression().
};

static inline bool diff_job_lists(const struct diff_job *job,
				  const struct compared_function *function)
{
	return job->shows_all || change_is_beyond_noise(&function->change);
}

static inline bool diff_job_fails(const struct diff_job *job)
{
	return job->has_limit && comparison_is_regression(job->comparison, job->limit);
}

struct opa_error *diff_write_text(const struct diff_job *job);
struct opa_error *diff_write_json(const struct diff_job *job);
struct opa_error *diff_write_page(const struct comparison *comparison, FILE *out);

#endif
