#include "collect/recorder.h"

#include "collect/live_images.h"
#include "collect/live_kernel.h"
#include "collect/machine.h"
#include "collect/track/clock.h"
#include "collect/track/tracker.h"
#include "common/input.h"
#include "config.h"

#include <sys/random.h>

/** Short of a second by enough for a record's way here. */
#define FLUSH_INTERVAL (NANOSECONDS_PER_SECOND * 9 / 10)

enum {
	RUN_ID_SIZE = 16,
	/** Higher levels gain a few percent, and cost the profiled machine time and memory. */
	COMPRESSION_LEVEL = 3,
	MAX_UNFLUSHED_SAMPLES = 1 << 16,
};

struct recorder {
	const struct recording_options *options;
	int fd;
	const char *name;
	struct image_set *images;
	struct live_images live;
	struct tracker *tracker;
	bool knows_kernel;
	struct recording_totals totals;
	int64_t flushed_at;

	// The current segment.
	struct opa_profile *profile;
	struct opa_writer *writer;
	opa_index run;
	u32_vector events;
	uint32_t part;
};

static struct opa_error *random_bytes(void *buffer, size_t size)
{
	return getentropy(buffer, size) ? error_system("cannot get random bytes") : NULL;
}

static struct opa_error *add_run(struct recorder *recorder)
{
	const struct recording_options *options = recorder->options;
	struct opa_profile *profile = recorder->profile;
	struct opa_run run = {
		.stack_method = options->stack_method,
		.separate = options->separate,
		.start_time = clock_now(CLOCK_REALTIME),
		.start_clock = (uint64_t)recorder->flushed_at,
		.time_resolution = options->time_resolution,
	};
	char id[RUN_ID_SIZE];
	TRY(random_bytes(id, sizeof(id)));
	TRY(opa_text_add(profile, bytes_at(id, sizeof(id)), &run.id));
	TRY(machine_describe(profile, &run));
	TRY(profile_add_string(profile, "perf", &run.sampler));

	AUTO_FREE char_vector command = { 0 };
	for (char *const *argument = options->command; *argument; argument++)
		TRY(vector_append(&command, *argument, strlen(*argument) + 1));
	if (command.count > OPA_MAX_TEXT_SIZE)
		command.count = OPA_MAX_TEXT_SIZE;
	TRY(opa_text_add(profile, bytes_in(&command), &run.command));

	for (size_t i = 0; i < options->labels.count; i++) {
		struct opa_label label = { .parent = run.labels };
		TRY(opa_text_add(profile, options->labels.items[i].key, &label.key));
		TRY(opa_text_add(profile, options->labels.items[i].value, &label.text));
		TRY(opa_label_insert(profile, &label, &run.labels));
	}
	return opa_add_run(profile, &run, &recorder->run);
}

static struct opa_error *begin_segment(struct recorder *recorder)
{
	const event_vector *events = &recorder->options->events;
	TRY(vector_resize(&recorder->events, events->count));
	for (uint32_t i = 0; i < events->count; i++)
		TRY(event_add_row(recorder->profile, &events->items[i], i,
				  &recorder->events.items[i]));
	struct opa_part part = { .run = recorder->run, .number = recorder->part, .copies = 1 };
	TRY(opa_add_part(recorder->profile, &part, NULL));

	struct opa_writer_options options = {
		.program = "operf " PACKAGE_VERSION,
		.level = COMPRESSION_LEVEL,
	};
	TRY(random_bytes(&options.segment_id, sizeof(options.segment_id)));
	TRY(opa_writer_create(recorder->fd, recorder->name, recorder->profile, &options,
			      &recorder->writer));
	return opa_writer_flush(recorder->writer);
}

static struct opa_error *take_sample(void *context, const struct opa_sample *sample)
{
	struct recorder *recorder = context;
	recorder->totals.samples++;
	return opa_add_sample(recorder->profile, sample, NULL);
}

struct opa_error *recorder_create(const struct recording_options *options, uint32_t max_depth,
				  int fd, const char *name, struct recorder **ret)
{
	AUTO(recorder_guard) struct recorder *recorder = NULL;
	TRY(ALLOCATE(recorder, 1));
	recorder->options = options;
	recorder->fd = fd;
	recorder->name = name;
	recorder->flushed_at = clock_now(CLOCK_MONOTONIC);
	TRY(opa_profile_create(&recorder->profile));
	TRY(add_run(recorder));

	TRY(image_set_create(recorder->profile, &recorder->images));
	live_images_init(&recorder->live, recorder->images);
	struct tracker_options tracking = {
		.profile = recorder->profile,
		.run = recorder->run,
		.images = recorder->images,
		.finder = live_images_finder(&recorder->live),
		.sink = { take_sample, recorder },
		.max_depth = max_depth,
	};
	TRY(tracker_create(&tracking, &recorder->tracker));
	TRY(begin_segment(recorder));
	*ret = TAKE(recorder);
	return NULL;
}

void recorder_destroy(struct recorder *recorder)
{
	if (!recorder)
		return;
	tracker_destroy(recorder->tracker);
	live_images_deinit(&recorder->live);
	image_set_destroy(recorder->images);
	opa_writer_destroy(recorder->writer);
	opa_profile_destroy(recorder->profile);
	free(recorder->events.items);
	free(recorder);
}

static struct opa_error *flush(struct recorder *recorder)
{
	// The duration grows with each flush, so that even a killed recording has one.
	int64_t now = clock_now(CLOCK_MONOTONIC);
	struct opa_part part = {
		.run = recorder->run,
		.number = recorder->part,
		.duration = now - recorder->flushed_at,
	};
	recorder->flushed_at = now;
	TRY(opa_add_part(recorder->profile, &part, NULL));
	TRY(image_set_name_locations(recorder->images));
	return opa_writer_flush(recorder->writer);
}

static struct opa_error *end_segment(struct recorder *recorder)
{
	TRY(tracker_finish(recorder->tracker));
	TRY(flush(recorder));
	TRY(opa_writer_finish(recorder->writer));
	recorder->totals.bytes += opa_writer_size(recorder->writer);
	opa_writer_destroy(TAKE(recorder->writer));
	return NULL;
}

/** Tables last for one segment, so starting another bounds the memory of a long recording. */
static struct opa_error *start_next_segment(struct recorder *recorder)
{
	TRY(end_segment(recorder));
	AUTO(opa_profile_guard) struct opa_profile *old = TAKE(recorder->profile);
	TRY(opa_profile_create(&recorder->profile));
	TRY(opa_copy(recorder->profile, old, OPA_RUNS, recorder->run, &recorder->run));
	image_set_move(recorder->images, recorder->profile);
	tracker_move(recorder->tracker, recorder->profile, recorder->run);
	recorder->part++;
	return begin_segment(recorder);
}

struct opa_error *recorder_take(struct recorder *recorder, const struct record *record,
				size_t event)
{
	// Not at the start, since many short commands have no kernel samples to need it.
	if (record->kind == RECORD_SAMPLE && record->mode == MODE_KERNEL &&
	    !recorder->knows_kernel) {
		recorder->knows_kernel = true;
		TRY(live_kernel_announce(recorder->tracker));
	}
	if (record->kind == RECORD_LOSS)
		*(record->loss.kind == OPA_LOSS_THROTTLED ? &recorder->totals.throttled
							  : &recorder->totals.lost) +=
			record->loss.count;
	TRY(tracker_feed(recorder->tracker, record, recorder->events.items[event]));
	return opa_count(recorder->profile, OPA_SAMPLES) >= MAX_UNFLUSHED_SAMPLES ? flush(recorder)
										  : NULL;
}

struct opa_error *recorder_tick(struct recorder *recorder)
{
	// Names are read at once, while the files are still what they were.
	TRY(image_set_name_locations(recorder->images));
	if (clock_now(CLOCK_MONOTONIC) - recorder->flushed_at < FLUSH_INTERVAL)
		return NULL;

	uint64_t rows = 0;
	for (enum opa_table table = 0; table < OPA_PARTS; table++)
		rows += opa_count(recorder->profile, table);
	return rows >= recorder->options->segment_rows ? start_next_segment(recorder)
						       : flush(recorder);
}

struct opa_error *recorder_finish(struct recorder *recorder, struct recording_totals *ret)
{
	TRY(end_segment(recorder));
	*ret = recorder->totals;
	return NULL;
}
