#include "collect/recorder.h"

#include "collect/caveats.h"
#include "collect/live_aliases.h"
#include "collect/live_images.h"
#include "collect/live_jit.h"
#include "collect/live_kernel.h"
#include "collect/machine.h"
#include "collect/source/running.h"
#include "collect/waits/accounts.h"
#include "common/input.h"
#include "common/random.h"
#include "track/clock.h"
#include "track/tracker.h"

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
	struct notices *notices;
	int fd;
	const char *name;
	struct image_set *images;
	struct live_images live;
	struct live_aliases aliases;
	struct live_jit generated;
	struct tracker *tracker;
	struct time_accounts *accounts; ///< For wall-clock, or NULL.
	struct recording_totals totals;
	struct recorded_caveats caveats;
	int64_t flushed_at;

	// The current segment.
	struct opa_profile *profile;
	struct opa_writer *writer;
	opa_index run;
	u32_vector events;
	uint32_t part;
};

/** Each argument is followed by a NUL. */
static struct opa_error *describe_command(const struct recording_options *options, char_vector *ret)
{
	if (options->sampling.target.kind == TARGET_PROCESS)
		return running_command((uint32_t)options->sampling.target.pid, ret);
	for (char *const *argument = options->command; *argument; argument++)
		TRY(vector_append(ret, *argument, strlen(*argument) + 1));
	return NULL;
}

static struct opa_error *add_run(struct recorder *recorder)
{
	const struct recording_options *options = recorder->options;
	struct opa_profile *profile = recorder->profile;
	struct opa_run run = {
		.stack_method = options->sampling.stack_method,
		.separate = options->separate,
		.start_time = clock_now(CLOCK_REALTIME),
		.start_clock = (uint64_t)recorder->flushed_at,
		.time_resolution = options->time_resolution,
	};
	char id[RUN_ID_SIZE];
	TRY(random_bytes(id, sizeof(id)));
	TRY(opa_text_add(profile, bytes_at(id, sizeof(id)), &run.id));
	TRY(machine_describe(profile, &run));
	TRY(profile_add_string(profile, options->sampler->name, &run.sampler));

	AUTO_FREE char_vector command = { 0 };
	TRY(describe_command(options, &command));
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

/** Tables last for one segment, so starting another bounds the memory of a long recording. */
static struct opa_error *start_afresh(struct recorder *recorder)
{
	AUTO(opa_profile_guard) struct opa_profile *old = TAKE(recorder->profile);
	TRY(opa_profile_create(&recorder->profile));
	TRY(opa_copy(recorder->profile, old, OPA_RUNS, recorder->run, &recorder->run));
	TRY(jit_move(&recorder->generated.jit, recorder->profile));
	image_set_move(recorder->images, recorder->profile);
	tracker_move(recorder->tracker, recorder->profile, recorder->run);
	TRY(time_accounts_move(recorder->accounts, recorder->profile, recorder->run));
	recorder->part++;
	return NULL;
}

static struct opa_error *store_caveats(struct recorder *recorder, bool is_new_segment)
{
	return recorded_caveats_store(&recorder->caveats, recorder->profile, recorder->run,
				      recorder->events.items, is_new_segment);
}

static struct opa_error *begin_segment(struct recorder *recorder)
{
	const struct event_list *events = &recorder->options->sampling.events;
	if (recorder->events.count)
		TRY(start_afresh(recorder));
	TRY(vector_resize(&recorder->events, events->requests.count));
	for (uint32_t i = 0; i < events->requests.count; i++)
		TRY(event_add_row(recorder->profile, recorder->run, &events->requests.items[i], i,
				  &recorder->events.items[i]));
	struct opa_part part = { .run = recorder->run, .number = recorder->part, .copies = 1 };
	TRY(opa_add_part(recorder->profile, &part, NULL));
	uint64_t run_start = opa_runs(recorder->profile)[recorder->run].start_clock;
	struct opa_part_start start = { recorder->run, recorder->part,
					(uint64_t)recorder->flushed_at - run_start };
	if (recorder->part)
		TRY(opa_add_part_start(recorder->profile, &start, NULL));
	TRY(store_caveats(recorder, true));

	struct opa_writer_options options = {
		.program = recorder->options->writer,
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

struct opa_error *recorder_create(const struct recording_options *options, struct notices *notices,
				  struct recorder **ret)
{
	AUTO(recorder_guard) struct recorder *recorder = NULL;
	TRY(ALLOCATE(recorder, 1));
	recorder->options = options;
	recorder->notices = notices;
	recorder->caveats = (struct recorded_caveats){ .options = options, .notices = notices };
	recorder->flushed_at = clock_now(CLOCK_MONOTONIC);
	TRY(opa_profile_create(&recorder->profile));
	TRY(add_run(recorder));

	TRY(image_set_create(recorder->profile, &recorder->images));
	TRY(live_images_init(&recorder->live, recorder->images));
	if (options->vmlinux)
		TRY(live_kernel_use_file(&recorder->live.kernel, options->vmlinux));
	live_jit_init(&recorder->generated, recorder->profile, options->loads_java_agent);
	if (options->sampling.target.kind == TARGET_COMMAND)
		recorder->aliases.command = options->command[0];
	struct tracker_options tracking = {
		.profile = recorder->profile,
		.run = recorder->run,
		.images = recorder->images,
		.finder = live_images_finder(&recorder->live),
		.aliases = live_aliases_finder(&recorder->aliases),
		.sink = { take_sample, recorder },
		.max_depth = options->sampling.max_depth,
		.unwinds = true,
		.only_images = options->only_images.items,
		.only_image_count = options->only_images.count,
		.jit = &recorder->generated.jit,
	};
	TRY(tracker_create(&tracking, &recorder->tracker));
	TRY(time_accounts_create(&options->sampling, recorder->tracker, &recorder->live.kernel,
				 &recorder->accounts));
	TRY(time_accounts_move(recorder->accounts, recorder->profile, recorder->run));
	// It is sure to be needed, and later the samples would pile up meanwhile.
	if (options->sampling.target.kind == TARGET_SYSTEM &&
	    !(options->sampling.events.requests.items->excluded & OPA_MODE_KERNEL))
		TRY(live_kernel_announce(&recorder->live.kernel, recorder->tracker));
	*ret = TAKE(recorder);
	return NULL;
}

void recorder_destroy(struct recorder *recorder)
{
	if (!recorder)
		return;
	time_accounts_destroy(recorder->accounts);
	tracker_destroy(recorder->tracker);
	live_jit_deinit(&recorder->generated);
	live_aliases_deinit(&recorder->aliases);
	live_images_deinit(&recorder->live);
	image_set_destroy(recorder->images);
	opa_writer_destroy(recorder->writer);
	opa_profile_destroy(recorder->profile);
	free(recorder->events.items);
	free(recorder);
}

struct opa_error *recorder_begin_file(struct recorder *recorder, int fd, const char *name)
{
	recorder->fd = fd;
	recorder->name = name;
	recorder->totals.file_bytes = 0;
	return begin_segment(recorder);
}

struct opa_error *recorder_flush(struct recorder *recorder)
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
	TRY(time_accounts_write(recorder->accounts));
	TRY(store_caveats(recorder, false));
	TRY(image_set_name_locations(recorder->images));
	return opa_writer_flush(recorder->writer);
}

/** A segment has each row once, so names that came after their rows were written need another. */
static struct opa_error *write_symbols_again(struct recorder *recorder)
{
	AUTO(opa_profile_guard) struct opa_profile *symbols = NULL;
	TRY(opa_profile_create(&symbols));
	for (opa_index i = 1, copy; i <= opa_count(recorder->profile, OPA_SYMBOLS); i++)
		TRY(opa_copy(symbols, recorder->profile, OPA_SYMBOLS, i, &copy));
	struct opa_writer_options options = { .program = recorder->options->writer };
	TRY(random_bytes(&options.segment_id, sizeof(options.segment_id)));
	AUTO(opa_writer_guard) struct opa_writer *writer = NULL;
	TRY(opa_writer_create(recorder->fd, recorder->name, symbols, &options, &writer));
	TRY(opa_writer_finish(writer));
	recorder->totals.file_bytes += opa_writer_size(writer);
	return NULL;
}

struct opa_error *recorder_end_file(struct recorder *recorder)
{
	TRY(recorder_prepare(recorder));
	TRY(tracker_finish(recorder->tracker));
	TRY(live_jit_raise_caveats(&recorder->generated, recorder->notices));
	TRY(recorder_flush(recorder));
	TRY(opa_writer_finish(recorder->writer));
	recorder->totals.file_bytes += opa_writer_size(recorder->writer);
	opa_writer_destroy(TAKE(recorder->writer));
	return image_set_has_renamed(recorder->images) ? write_symbols_again(recorder) : NULL;
}

struct opa_error *recorder_take(struct recorder *recorder, const struct record *record,
				size_t event)
{
	TRY(live_kernel_observe(&recorder->live.kernel, recorder->tracker, record));
	if (record->kind == RECORD_LOSS)
		recorder->totals.losses[record->loss.kind] += record->loss.count;
	bool is_taken;
	TRY(time_accounts_take(recorder->accounts, record, event, &is_taken));
	if (!is_taken)
		TRY(tracker_feed(recorder->tracker, record, recorder->events.items[event]));
	return opa_count(recorder->profile, OPA_SAMPLES) >= MAX_UNFLUSHED_SAMPLES
		       ? recorder_flush(recorder)
		       : NULL;
}

struct opa_error *recorder_prepare(struct recorder *recorder)
{
	return live_jit_poll(&recorder->generated);
}

struct opa_error *recorder_end_run(struct recorder *recorder)
{
	TRY(time_accounts_finish(recorder->accounts, recorder->notices));
	return jit_sweep(&recorder->generated.jit, NULL, NULL);
}

struct opa_error *recorder_tick(struct recorder *recorder)
{
	// Names are read at once, while the files are still what they were.
	TRY(image_set_name_locations(recorder->images));
	if (clock_now(CLOCK_MONOTONIC) - recorder->flushed_at < FLUSH_INTERVAL)
		return NULL;

	TRY(tracker_sweep(recorder->tracker, running_exists));
	TRY(live_jit_sweep(&recorder->generated, recorder->tracker));
	if (profile_memory(recorder->profile) < recorder->options->table_memory)
		return recorder_flush(recorder);
	TRY(recorder_end_file(recorder));
	return begin_segment(recorder);
}

struct recording_totals recorder_totals(const struct recorder *recorder)
{
	struct recording_totals totals = recorder->totals;
	totals.file_bytes += recorder->writer ? opa_writer_size(recorder->writer) : 0;
	return totals;
}
