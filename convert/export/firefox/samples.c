#include "convert/export/firefox/samples.h"

#include "format/wall_clock.h"

#include <sys/param.h>

enum {
	MILLISECOND = 1000000,
	MILLISECOND_DIGITS = 6,
	/** A wait that lasts for the whole profile is cut into so many pieces. */
	MAX_PIECES = 500,
};

enum column {
	COLUMN_TIME,
	COLUMN_STACK,
	COLUMN_WEIGHT,
	COLUMN_ACTIVITY,
};

struct track_writing {
	const struct firefox_scale *scale;
	const uint32_t *places;
	uint32_t count;
	struct firefox_stacks *stacks;
	struct json *json;
	int64_t length; ///< Of the last column.
};

void firefox_write_time(struct json *json, int64_t nanoseconds)
{
	json_fixed_point(json, nanoseconds, MILLISECOND_DIGITS);
}

static uint64_t end_of_samples(const struct export_job *job, const struct firefox_scale *scale)
{
	const struct view *view = job->view;
	uint64_t end = 0;
	for (size_t i = 0; i < view->timeline.samples.count; i++) {
		struct opa_sample sample = timeline_sample(&view->timeline, i);
		uint64_t span = scale->is_wall_clock
					? (uint64_t)MAX(sample.weight, 0)
					: timeline_span(&view->timeline, view->profile, i);
		if (export_measure_of(job, &sample))
			end = MAX(end, sample.time - view->timeline.start_clock +
					       MAX(span, scale->interval));
	}
	return end;
}

struct firefox_scale firefox_scale_of(const struct export_job *job)
{
	const struct opa_profile *profile = job->view->profile;
	const struct measure *measure = export_measure(job, 1);
	const struct opa_event *event = &measure->event;
	struct opa_bytes unit = opa_text_get(profile, event->weight_unit);
	bool is_time = event->weight_name && bytes_are(unit, "nanoseconds");
	struct firefox_scale scale = {
		.shows_weights = export_shows_weights(job),
		.interval = is_time && event->period ? event->period
			    : event->frequency	     ? NANOSECONDS_PER_SECOND / event->frequency
						     : MILLISECOND,
	};
	scale.interval = MAX(scale.interval, 1);
	scale.weighs_time = scale.shows_weights && is_time;
	scale.weight_type = scale.weighs_time				      ? "tracing-ms"
			    : scale.shows_weights && bytes_are(unit, "bytes") ? "bytes"
									      : "samples";
	scale.is_wall_clock = is_wall_clock(profile, event) && scale.weighs_time;
	// Without it, a thread would look busy in every gap between its samples.
	if (!scale.is_wall_clock &&
	    !timeline_invents_times(&job->view->timeline, job->view->shows_event))
		scale.activity_unit = is_time ? "ns" : "variable CPU cycles";
	scale.duration = end_of_samples(job, &scale);
	return scale;
}

/**
 * The viewer knows only instants: it draws a sample halfway to its neighbours, and counts all or
 * none of it in a range. So a long stretch of wall-clock time, or a sum, becomes pieces that add up
 * to it.
 */
static uint64_t span_of(const struct track_writing *writing, uint32_t index,
			const struct opa_sample *sample)
{
	const struct view *view = writing->stacks->view;
	uint64_t span =
		writing->scale->is_wall_clock
			? (uint64_t)MAX(sample->weight, 0)
			: timeline_span(&view->timeline, view->profile, writing->places[index]);
	if (index + 1 == writing->count)
		return span;
	uint64_t next = view->timeline.samples.items[writing->places[index + 1]].time;
	return MIN(span, next - sample->time);
}

static int64_t share_of(int64_t whole, int64_t pieces, int64_t piece)
{
	return whole / pieces + (piece < whole % pieces);
}

static struct opa_error *write_sample(struct track_writing *writing, enum column column,
				      uint32_t index)
{
	const struct firefox_scale *scale = writing->scale;
	const struct view *view = writing->stacks->view;
	struct opa_sample sample = timeline_sample(&view->timeline, writing->places[index]);
	struct cost cost = view_cost(view, &sample);
	int64_t weight = scale->shows_weights ? cost.weight : cost.count;
	uint64_t span = span_of(writing, index, &sample);
	uint64_t most = span / MAX(scale->interval, scale->duration / MAX_PIECES);
	// The viewer drops the weights of threads that are chosen together, so 1 is the safest.
	if (!scale->shows_weights &&
	    !timeline_span(&view->timeline, view->profile, writing->places[index]))
		most = MAX_PIECES;
	int64_t pieces = MAX(MIN((int64_t)MIN(most, MAX_PIECES), weight), 1);
	uint32_t stack = 0;
	if (column == COLUMN_STACK)
		TRY(firefox_stacks_add(writing->stacks, &sample, &stack));

	for (int64_t i = 0; i < pieces; i++) {
		uint64_t time = sample.time - view->timeline.start_clock +
				span / (uint64_t)pieces * (uint64_t)i;
		int64_t share = share_of(weight, pieces, i);
		switch (column) {
		case COLUMN_TIME:
			firefox_write_time(writing->json, (int64_t)MIN(time, INT64_MAX));
			break;
		case COLUMN_STACK:
			json_number(writing->json, stack);
			break;
		case COLUMN_WEIGHT:
			json_fixed_point(writing->json, share,
					 scale->weighs_time ? MILLISECOND_DIGITS : 0);
			break;
		case COLUMN_ACTIVITY:
			json_number(writing->json, MAX(share_of(cost.weight, pieces, i), 0));
			break;
		}
	}
	writing->length += pieces;
	return NULL;
}

static struct opa_error *write_column(struct track_writing *writing, const char *key,
				      enum column column)
{
	writing->length = 0;
	json_open(json_key(writing->json, key), '[');
	for (uint32_t i = 0; i < writing->count; i++)
		TRY(write_sample(writing, column, i));
	json_close(writing->json, ']');
	return NULL;
}

struct opa_error *firefox_write_samples(const struct firefox_scale *scale, const uint32_t *places,
					uint32_t count, struct firefox_stacks *stacks,
					struct json *json)
{
	struct track_writing writing = { scale, places, count, stacks, .json = json };
	json_open(json_key(json, "samples"), '{');
	TRY(write_column(&writing, "time", COLUMN_TIME));
	TRY(write_column(&writing, "stack", COLUMN_STACK));
	TRY(write_column(&writing, "weight", COLUMN_WEIGHT));
	if (scale->activity_unit)
		TRY(write_column(&writing, "threadCPUDelta", COLUMN_ACTIVITY));
	json_string(json_key(json, "weightType"), scale->weight_type);
	json_number(json_key(json, "length"), writing.length);
	json_close(json, '}');
	return NULL;
}
