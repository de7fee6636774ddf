/* When, by the calendar, the data in a profile was recorded. */
#ifndef INPUT_RUN_SPANS_H
#define INPUT_RUN_SPANS_H

#include "common/vector.h"
#include "format/model.h"

/** One part of a run, or one portion of a part. Its dates are all 0 if the run has no date. */
struct run_span {
	opa_index run;
	int64_t start;
	int64_t end;
	/** No sample lies outside these two. A sample can reach its part a little late. */
	int64_t earliest;
	int64_t latest;
};

typedef VECTOR(struct run_span) span_vector;

/** Appends the spans of the profile's parts and portions, but for those whose run is unknown. */
struct opa_error *run_spans_list(const struct opa_profile *profile, span_vector *ret);

#endif
