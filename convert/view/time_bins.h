/*
 * Keeping the times of a view's samples roughly, so that memory does not follow their number.
 *
 * How long the inputs last is known only when all have been read. So bins start narrow, and widen
 * as the span grows. Each width is a multiple of the one before, so a time that was rounded early
 * falls into the right bin at the end.
 */
#ifndef CONVERT_VIEW_TIME_BINS_H
#define CONVERT_VIEW_TIME_BINS_H

#include "common/intern.h"
#include "format/model.h"

#define MAX_TIME_BINS 2000

struct time_span {
	uint64_t first;
	uint64_t end; ///< 0 if it is empty.
};

struct time_bins {
	uint64_t width; ///< In nanoseconds.
	unsigned widenings;
	struct time_span dated;	   ///< Since 1970.
	struct time_span undated;  ///< Since the start of each run that has no date.
	struct intern rough_times; ///< Each was rounded down to the width that bins then had.
};

void time_bins_init(struct time_bins *bins);
void time_bins_deinit(struct time_bins *bins);

/** Gives a number that stands for the sample's rough time, or leaves it if there is none. */
struct opa_error *time_bins_add(struct time_bins *bins, const struct opa_profile *profile,
				const struct opa_sample *sample, uint32_t *ret);

/** The span that is shown: the calendar, unless no run has a date. It starts at a bin's start. */
struct time_span time_bins_span(const struct time_bins *bins);

/** The bin of a rough time in @p run, counting from 1; or 0 if it has no place in the span. */
uint32_t time_bins_find(const struct time_bins *bins, const struct opa_run *run,
			uint32_t rough_time);

#endif
