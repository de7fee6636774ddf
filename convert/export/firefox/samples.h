/* A track's samples: their times, stacks and weights, in the units that the viewer knows. */
#ifndef CONVERT_EXPORT_FIREFOX_SAMPLES_H
#define CONVERT_EXPORT_FIREFOX_SAMPLES_H

#include "convert/export/firefox/stacks.h"
#include "convert/export/firefox/tracks.h"

/** What holds for the samples of all tracks. Times are in nanoseconds. */
struct firefox_scale {
	uint64_t duration; ///< From the timeline's start to the end of the last sample.
	uint64_t interval; ///< Between the samples of a busy thread.
	bool shows_weights;
	const char *weight_type;
	/** Of what sets the height of a track's graph; NULL if that is always full. */
	const char *activity_unit;
	bool weighs_time;
	bool is_wall_clock;
};

struct firefox_scale firefox_scale_of(const struct export_job *job);

/** Writes the samples as a member of the track's object, and adds their stacks to @p stacks. */
struct opa_error *firefox_write_samples(const struct firefox_scale *scale, const uint32_t *places,
					uint32_t count, struct firefox_stacks *stacks,
					struct json *json);

/** The format's times are in milliseconds. */
void firefox_write_time(struct json *json, int64_t nanoseconds);

#endif
