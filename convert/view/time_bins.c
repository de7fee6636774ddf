#include "convert/view/time_bins.h"

#include "format/wall_clock.h"

#include <sys/param.h>

#define FIRST_WIDTH UINT64_C(1000000)
/** Later times count as this one, so that no sum here can overflow. */
#define LATEST_TIME (UINT64_C(1) << 62)

/** From a millisecond, these lead through round numbers of seconds, minutes and hours to a day. */
static const uint8_t widening_factors[] = { 2, 5, 2, 5, 2, 5, 2, 5, 3, 2, 2, 5, 3, 2, 2, 3, 2, 2 };

struct rough_time {
	uint64_t time;
};

void time_bins_init(struct time_bins *bins)
{
	*bins = (struct time_bins){ .width = FIRST_WIDTH,
				    .rough_times = INTERN_OF(struct rough_time, time) };
}

void time_bins_deinit(struct time_bins *bins)
{
	intern_deinit(&bins->rough_times);
}

static bool has_date(const struct opa_run *run)
{
	return run->start_time > 0;
}

static void widen_to_fit(struct time_bins *bins, struct time_span span)
{
	while ((span.end - 1) / bins->width - span.first / bins->width >= MAX_TIME_BINS) {
		unsigned step = bins->widenings++;
		bins->width *= step < ARRAY_SIZE(widening_factors) ? widening_factors[step] : 2;
	}
}

struct opa_error *time_bins_add(struct time_bins *bins, const struct opa_profile *profile,
				const struct opa_sample *sample, uint32_t *ret)
{
	const struct opa_run *run = &opa_runs(profile)[sample->run];
	if (!sample->time)
		return NULL;
	// Rounding can put the first samples just before the start.
	uint64_t time = MIN(sample->time - MIN(sample->time, run->start_clock), LATEST_TIME);
	if (has_date(run))
		time = MIN(time + (uint64_t)run->start_time, LATEST_TIME);
	bool lasts = sample->weight > 0 && sample_is_wait(profile, sample);
	uint64_t end = time + (lasts ? MIN((uint64_t)sample->weight, LATEST_TIME) : 1);

	struct time_span *span = has_date(run) ? &bins->dated : &bins->undated;
	span->first = span->end ? MIN(span->first, time) : time;
	span->end = MAX(span->end, end);
	widen_to_fit(bins, *span);
	return intern_add(&bins->rough_times, &(struct rough_time){ time - time % bins->width },
			  ret);
}

struct time_span time_bins_span(const struct time_bins *bins)
{
	struct time_span span = bins->dated.end ? bins->dated : bins->undated;
	if (span.end)
		span.first -= span.first % bins->width;
	return span;
}

uint32_t time_bins_find(const struct time_bins *bins, const struct opa_run *run,
			uint32_t rough_time)
{
	if (!rough_time || (bins->dated.end && !has_date(run)))
		return 0;
	const struct rough_time *row = intern_row(&bins->rough_times, rough_time);
	return (uint32_t)((row->time - time_bins_span(bins).first) / bins->width) + 1;
}
