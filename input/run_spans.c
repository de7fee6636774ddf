#include "input/run_spans.h"

#include "input/portions.h"

#include <sys/param.h>

/** Far more than a collector's buffers or an importer's first record are ever behind. */
#define MOST_DELAY (5 * NANOSECONDS_PER_SECOND)

static uint64_t add_up_to_most(uint64_t a, uint64_t b)
{
	return a + MIN(b, UINT64_MAX - a);
}

/** @p part_start is NULL if it is not known. False if no sample can be in the portion. */
static bool find_span(const struct opa_run *run, const struct opa_portion *portion,
		      const struct opa_part_start *part_start, struct run_span *ret)
{
	*ret = (struct run_span){ .run = portion->run };
	uint64_t start = add_up_to_most(part_start ? part_start->offset : 0, portion->offset);
	uint64_t end = add_up_to_most(start, portion->size);
	uint64_t delay = run->start_clock ? add_up_to_most(MOST_DELAY, run->time_resolution) : 0;
	uint64_t earliest = MAX(portion->start, start - MIN(start, delay));
	uint64_t last = end - (portion->size > 0);
	uint64_t latest = part_start ? add_up_to_most(last, delay) : UINT64_MAX;
	latest = MIN(latest, portion->end - 1);
	if (run->start_time) {
		ret->start = run_date(run, start);
		ret->end = run_date(run, end);
		ret->earliest = run_date(run, earliest);
		ret->latest = run_date(run, latest);
	}
	return earliest <= latest;
}

struct opa_error *run_spans_list(const struct opa_profile *profile, span_vector *ret)
{
	AUTO_FREE portion_vector portions = { 0 };
	TRY(portions_list(profile, &portions));
	for (size_t i = 0; i < portions.count; i++) {
		const struct opa_portion *portion = &portions.items[i];
		struct opa_part_start first = { portion->run, portion->number, 0 };
		opa_index row = profile_find(profile, OPA_PART_STARTS, &first);
		const struct opa_part_start *start = row ? &opa_part_starts(profile)[row]
						     : portion->number ? NULL
								       : &first;
		struct run_span span;
		if (portion->run &&
		    find_span(&opa_runs(profile)[portion->run], portion, start, &span))
			TRY(vector_push(ret, span));
	}
	return NULL;
}
