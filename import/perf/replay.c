#include "import/perf/replay.h"

#include "import/identity.h"
#include "import/perf/deferred.h"
#include "import/perf/images.h"
#include "import/perf/waits.h"
#include "track/order.h"
#include "track/tracker.h"

#include <inttypes.h>
#include <linux/perf_event.h>
#include <sys/param.h>

enum {
	UPDATE_NAME = 2,
	MISC_DROPPED_BY_FILTER = 1 << 15,
};

/** The sums that `perf record --off-cpu` ends with are given times from here on, to sort last. */
#define FALSE_TIMES (UINT64_MAX << 32)

/** The last value of a counter that samples carry. */
struct counter {
	uint64_t id;
	uint32_t tid;
	uint64_t value;
};

struct replay {
	struct perf_data *recording;
	const struct import_target *target;
	struct record_order order;
	struct deferred_chains deferred;
	struct images *images;
	struct waits *waits;	 ///< NULL if the recording says nothing of them.
	struct tracker *tracker; ///< NULL until the first record is released.
	opa_index run;
	struct intern counters;
	struct sample_identity identity;
	char_vector shortened; ///< The current sample, without its callers.

	uint64_t earliest; ///< Of the times of the records so far; 0 until one has a time.
	uint64_t latest;
	uint64_t first_sample_time;
	uint64_t last_sample_time;
	uint64_t lost_as_reported; ///< By the kernel, whenever a full buffer had room again.
	uint64_t lost_in_total;	   ///< By perf, at the end.

	uint64_t unknown_records;
	uint32_t first_unknown_type;
	uint64_t damaged_records;
	int64_t samples;
	int64_t guest_samples;
	bool has_off_cpu_sums;
	bool has_hardware_trace;
	bool events_are_mixed;
};

static bool event_has_times(const struct perf_event *event)
{
	return event->layout.sample_id_all && event->layout.sample_type & PERF_SAMPLE_TIME;
}

/** A pipe has described its machine and its events by the time that a record is released. */
static struct opa_error *start_tracking(struct replay *replay)
{
	struct perf_data *recording = replay->recording;
	struct opa_profile *profile = replay->target->profile;
	// Only `perf record -k` says when it began.
	recording->start_clock = recording->start_clock ?: replay->earliest;
	// simpleperf says when it ended. Its records have no rounds, so most have been seen by now.
	int64_t end_time = recording->simpleperf.end_time;
	if (end_time && replay->latest - replay->earliest < (uint64_t)end_time)
		recording->start_time = end_time - (int64_t)(replay->latest - replay->earliest);
	TRY(perf_data_add_run(recording, profile, &replay->run));
	TRY(perf_data_add_event_rows(recording, profile, replay->run));
	TRY(images_create(recording, replay->target, replay->run, &replay->images));
	TRY(waits_create(recording, replay->target, replay->run, &replay->waits));
	struct tracker_options options = {
		.profile = profile,
		.run = replay->run,
		.images = images_set(replay->images),
		.finder = images_finder(replay->images),
		.sink = replay->waits ? waits_sink(replay->waits) : replay->target->sink,
		.chains = simpleperf_chain_traits(recording),
		.jit = images_jit(replay->images),
		.unwinds = perf_data_can_unwind(recording),
		.needs_only_leaves = replay->target->reader_flags & OPA_SKIP_CALLERS,
		.max_depth = recording->events.count ? recording->events.items[0].max_depth : 0,
	};
	if (options.chains.are_unwound)
		options.max_depth = 0;
	TRY(tracker_create(&options, &replay->tracker));
	// No record names the idle task.
	struct record idle = { .kind = RECORD_NAME, .name.text = bytes_of("swapper") };
	return tracker_feed(replay->tracker, &idle, 0);
}

/** @p event is a row. */
static struct opa_error *track(void *context, const struct record *record, uint32_t event)
{
	struct replay *replay = context;
	struct simpleperf *simpleperf = &replay->recording->simpleperf;
	if (simpleperf->symbol_maps.count)
		TRY(simpleperf_map_symbols(simpleperf, replay->tracker, record));
	if (replay->waits)
		TRY(waits_take(replay->waits, replay->tracker, record, event));
	return tracker_feed(replay->tracker, record, event);
}

static struct opa_error *feed_sample(struct replay *replay, const struct record *record,
				     const struct perf_event *event)
{
	if (record->sample.period > INT64_MAX) {
		replay->damaged_records++;
		return NULL;
	}
	replay->first_sample_time = MIN(replay->first_sample_time, record->time);
	replay->last_sample_time = MAX(replay->last_sample_time, record->time);
	replay->samples++;
	replay->guest_samples +=
		record->mode == MODE_GUEST_KERNEL || record->mode == MODE_GUEST_USER;
	return deferred_chains_take(&replay->deferred, record, event->row);
}

/** One event's sample stands for each counter that it read, and weighs what that has gained. */
static struct opa_error *feed_counters(struct replay *replay, struct record *record,
				       const struct perf_event *leader)
{
	for (struct cursor values = record->sample.counters; values.left;) {
		struct counter_value now = record_next_counter(&leader->layout, &values);
		const struct perf_event *event = perf_data_find_event(replay->recording, now.id);
		if (!event) {
			replay->damaged_records++;
			continue;
		}
		struct counter key = { .id = now.id, .tid = leader->inherited ? record->tid : 0 };
		struct counter *last;
		TRY(intern_get(&replay->counters, &key, &last));
		// A value that falls belongs to a new thread with an old id.
		record->sample.period = now.value - (now.value < last->value ? 0 : last->value);
		last->value = now.value;
		if (record->sample.period)
			TRY(feed_sample(replay, record, event));
	}
	return NULL;
}

static struct opa_error *decode(struct replay *replay, const struct perf_event *event,
				struct opa_bytes bytes, struct record *ret)
{
	TRY(perf_data_decode(replay->recording, event, bytes, ret));
	if (ret->time >= FALSE_TIMES && perf_event_is_off_cpu(event)) {
		replay->has_off_cpu_sums = true;
		ret->time = replay->latest;
	}
	return NULL;
}

static struct opa_error *release_record(void *context, struct opa_bytes bytes, uint32_t position)
{
	struct replay *replay = context;
	struct perf_data *recording = replay->recording;
	if (!replay->tracker)
		TRY(start_tracking(replay));
	TRY(perf_data_add_event_rows(recording, replay->target->profile, replay->run));

	const struct perf_event *event = &recording->events.items[position];
	struct record record;
	TRY(decode(replay, event, bytes, &record));
	if (record.kind == RECORD_SAMPLE)
		return record.sample.counters.left && event->layout.read_format & PERF_FORMAT_ID
			       ? feed_counters(replay, &record, event)
			       : feed_sample(replay, &record, event);
	if (record.kind == RECORD_NAME)
		record.name.maybe_exec = !record.name.by_exec && !recording->marks_execs;
	// Before perf 4.20, only its lack of a time shows that perf made up a fork.
	if (record.kind == RECORD_FORK && !record.time && event_has_times(event))
		record.parent.existed = true;
	return deferred_chains_take(&replay->deferred, &record, event->row);
}

struct opa_error *replay_create(struct perf_data *recording, const struct import_target *target,
				struct replay **ret)
{
	TRY(ALLOCATE(*ret, 1));
	**ret = (struct replay){
		.recording = recording,
		.target = target,
		.order = { .release = release_record, .context = *ret },
		.counters = INTERN_OF(struct counter, tid),
		.first_sample_time = UINT64_MAX,
	};
	deferred_chains_init(&(*ret)->deferred, track, *ret);
	return NULL;
}

void replay_destroy(struct replay *replay)
{
	if (!replay)
		return;
	tracker_destroy(replay->tracker);
	waits_destroy(replay->waits);
	images_destroy(replay->images);
	deferred_chains_deinit(&replay->deferred);
	record_order_deinit(&replay->order);
	intern_deinit(&replay->counters);
	free(replay->shortened.items);
	free(replay);
}

/** Gives NULL for a sample of no known event. Other records then go by the first event's layout. */
static const struct perf_event *route(struct replay *replay, struct opa_bytes bytes, bool is_sample)
{
	const struct perf_data *recording = replay->recording;
	const struct perf_event *first = recording->events.items;
	if (recording->events.count <= 1)
		return recording->events.count ? first : NULL;
	uint64_t id = record_event_id(&first->layout, bytes);
	const struct perf_event *event = perf_data_find_event(recording, id);
	replay->events_are_mixed |= !event && is_sample && !id;
	return event ?: is_sample && id ? NULL : first;
}

/** Tells whether the tracker should count a loss. */
static bool note_loss(struct replay *replay, struct record_header header,
		      const struct record *record, const struct perf_event *event)
{
	if (record->loss.count > UINT32_MAX * UINT64_C(1024)) {
		replay->damaged_records++;
		return false;
	}
	if (record->loss.kind == OPA_LOSS_RECORDS)
		replay->lost_as_reported += record->loss.count;
	if (record->loss.kind != OPA_LOSS_SAMPLES)
		return true;
	if (header.misc & MISC_DROPPED_BY_FILTER)
		return false;
	// perf 6.1 and later end with each event's total, which repeats what the kernel reported.
	bool is_total = !record->time && event_has_times(event);
	replay->lost_in_total += is_total ? record->loss.count : 0;
	return !is_total;
}

/** Chains are most of a recording's bytes, so one that is not needed goes before it is queued. */
static struct opa_error *drop_unneeded_chain(struct replay *replay, const struct perf_event *event,
					     const struct sample_record *sample,
					     struct opa_bytes *bytes)
{
	bool ends_with_chain =
		!(event->layout.sample_type & (PERF_SAMPLE_RAW | PERF_SAMPLE_STACK_USER));
	if (!(replay->target->reader_flags & OPA_SKIP_CALLERS) || !sample->chain.left ||
	    !ends_with_chain)
		return NULL;
	uint64_t depth = 0;
	size_t before_depth = (size_t)(sample->chain.next - bytes->data) - sizeof(depth);
	replay->shortened.count = 0;
	TRY(vector_append(&replay->shortened, bytes->data, before_depth));
	TRY(vector_append(&replay->shortened, &depth, sizeof(depth)));
	*bytes = bytes_in(&replay->shortened);
	return NULL;
}

static struct opa_error *take_kernel_record(struct replay *replay, struct record_header header,
					    struct opa_bytes bytes, uint64_t *latest)
{
	const struct perf_event *event = route(replay, bytes, header.type == PERF_RECORD_SAMPLE);
	struct record record;
	AUTO_ERROR struct opa_error *error = event ? decode(replay, event, bytes, &record) : NULL;
	if (!event || error) {
		replay->damaged_records++;
		return !error || error_is_damage(error) ? NULL : TAKE(error);
	}
	if (record.kind == RECORD_IGNORED ||
	    (record.kind == RECORD_LOSS && !note_loss(replay, header, &record, event)))
		return NULL;

	uint64_t time = record.time;
	if (time)
		replay->earliest = MIN(replay->earliest ?: time, time);
	replay->latest = MAX(replay->latest, time);
	if (record.kind == RECORD_SAMPLE) {
		sample_identity_add(
			&replay->identity,
			(struct identifying_sample){ time, record.sample.address, record.tid });
		TRY(drop_unneeded_chain(replay, event, &record.sample, &bytes));
	}
	// Unless mappings have times too, only the order of the file relates samples to them.
	// simpleperf writes in order, and puts a mapping with no time just where it is needed.
	if (!event_has_times(event) || replay->recording->simpleperf.has_facts)
		time = replay->order.latest;
	*latest = MAX(*latest, time);
	return record_order_push(&replay->order, time, bytes,
				 (uint32_t)(event - replay->recording->events.items));
}

static struct opa_error *take_attr(struct perf_data *recording, struct cursor body)
{
	struct cursor start = body;
	cursor_skip(&start, sizeof(uint32_t));
	struct opa_bytes attr = cursor_bytes(&body, cursor_u32(&start) ?: PERF_ATTR_SIZE_VER0);
	return perf_data_add_event(recording, attr, cursor_rest(&body));
}

static struct opa_error *take_update(struct perf_data *recording, struct cursor body)
{
	uint64_t kind = cursor_u64(&body);
	struct perf_event *event = perf_data_find_event(recording, cursor_u64(&body));
	if (kind != UPDATE_NAME || !event)
		return NULL;
	return arena_copy(&recording->storage, cursor_until(&body, '\0'), &event->name);
}

static struct opa_error *take_feature(struct perf_data *recording, struct cursor body)
{
	uint64_t feature = cursor_u64(&body);
	// An empty one, with a number that depends on perf's version, ends the list.
	return body.left && perf_data_note_feature(recording, feature)
		       ? perf_data_take_feature(recording, feature, cursor_rest(&body))
		       : NULL;
}

/** The first release adds the run, which needs the time at which it began. */
static bool awaits_first_time(const struct replay *replay)
{
	const struct perf_data *recording = replay->recording;
	return !replay->tracker && !replay->earliest && recording->events.count &&
	       recording->events.items->layout.sample_type & PERF_SAMPLE_TIME;
}

struct opa_error *replay_take(struct replay *replay, struct opa_bytes record, uint64_t *latest)
{
	struct perf_data *recording = replay->recording;
	struct cursor body = perf_data_cursor(recording, record);
	struct record_header header = record_read_header(&body);
	if (!record_type_is_known(header.type)) {
		if (!replay->unknown_records++)
			replay->first_unknown_type = header.type;
		return NULL;
	}
	if (simpleperf_owns_record(header.type))
		return simpleperf_take_record(recording, record);
	switch (header.type) {
	case TYPE_ATTR:
		return take_attr(recording, body);
	case TYPE_EVENT_UPDATE:
		return take_update(recording, body);
	case TYPE_FEATURE:
		return take_feature(recording, body);
	case TYPE_BUILD_ID:
		body = perf_data_cursor(recording, record);
		return perf_data_take_build_ids(recording, &body);
	case RECORD_TYPE_FINISHED_ROUND:
		return recording->has_parts || awaits_first_time(replay)
			       ? NULL
			       : record_order_end_round(&replay->order);
	case TYPE_TRACING_DATA:
		return perf_data_take_tracepoints(recording, &body);
	case TYPE_HARDWARE_TRACE_INFO:
		recording->is_for_hardware_trace = true;
		return NULL;
	case TYPE_HARDWARE_TRACE:
		replay->has_hardware_trace = true;
		return NULL;
	default:
		return header.type < TYPE_ATTR ? take_kernel_record(replay, header, record, latest)
					       : NULL;
	}
}

struct opa_error *replay_release(struct replay *replay, uint64_t time)
{
	return awaits_first_time(replay) ? NULL : record_order_release(&replay->order, time);
}

static struct opa_error *warn_of_damage(const struct replay *replay)
{
	const struct perf_data *recording = replay->recording;
	if (replay->damaged_records)
		TRY(notices_damage(recording->notices,
				   "%s is damaged: %" PRIu64 " records were skipped, since they are"
				   " too short, belong to no event or have impossible values",
				   recording->name, replay->damaged_records));
	if (recording->damaged_tables)
		TRY(notices_damage(
			recording->notices,
			"%s is damaged or cut short: %" PRIu64 " of the tables that describe"
			" its machine, events and files were skipped; its samples were kept",
			recording->name, recording->damaged_tables));
	return NULL;
}

static struct opa_error *warn_of_omissions(const struct replay *replay)
{
	const struct perf_data *recording = replay->recording;
	struct notices *notices = recording->notices;
	if (replay->unknown_records)
		TRY(notices_warn(notices,
				 "%s has %" PRIu64 " records of types that this release does not"
				 " know, such as %" PRIu32 "; they were skipped",
				 recording->name, replay->unknown_records,
				 replay->first_unknown_type));
	if (recording->unknown_features)
		TRY(notices_warn(notices,
				 "%s has %" PRIu64 " features that this release does not know; they"
				 " were skipped",
				 recording->name, recording->unknown_features));
	return NULL;
}

static struct opa_error *add_caveats(const struct replay *replay)
{
	const struct {
		bool applies;
		struct caveat caveat;
	} known[] = {
		{ replay->has_hardware_trace,
		  { "hardware-trace", "it holds a hardware trace, which was not decoded",
		    .cure = "'perf inject --itrace' turns it into samples" } },
		{ replay->guest_samples,
		  { "guest", "code in virtual machines has no names or stacks",
		    "record inside the guest", "samples", replay->guest_samples,
		    replay->samples } },
		{ replay->has_off_cpu_sums,
		  { "off-cpu-sums",
		    .cause =
			    "perf kept only the sums of some waits, which all have the time of the recording's end" } },
		{ replay->events_are_mixed,
		  { "mixed-events",
		    .cause =
			    "some samples do not say which event caused them, and are counted under the first" } },
	};
	for (size_t i = 0; i < ARRAY_SIZE(known); i++)
		if (known[i].applies)
			TRY(profile_add_caveat(replay->target->profile, replay->run, 0,
					       &known[i].caveat));
	return NULL;
}

static struct opa_error *add_totals(const struct replay *replay)
{
	struct opa_profile *profile = replay->target->profile;
	if (replay->lost_in_total > replay->lost_as_reported) {
		uint64_t rest = MIN(replay->lost_in_total - replay->lost_as_reported, INT64_MAX);
		// Unless the kernel reported a full buffer, nothing shows that there was one.
		enum opa_loss_kind kind =
			replay->lost_as_reported ? OPA_LOSS_RECORDS : OPA_LOSS_SAMPLES;
		struct opa_loss loss = { replay->run, 0, kind, (int64_t)rest };
		TRY(opa_add_loss(profile, &loss, NULL));
	}
	uint64_t span =
		replay->last_sample_time - MIN(replay->first_sample_time, replay->last_sample_time);
	// Waits reach from the first record to the last.
	if (replay->waits && waits_follow_switches(replay->waits))
		span = replay->latest - replay->earliest;
	struct opa_part part = { .run = replay->run, .duration = (int64_t)MIN(span, INT64_MAX) };
	return opa_add_part(profile, &part, NULL);
}

struct opa_error *replay_finish(struct replay *replay)
{
	if (replay->recording->has_counts)
		return error_new(
			OPA_ERROR_UNSUPPORTED,
			"%s holds the totals of 'perf stat record', and no samples; read it"
			" with 'perf stat report', or record with operf or 'perf record'",
			replay->recording->name);
	TRY(record_order_finish(&replay->order));
	if (!replay->tracker)
		TRY(start_tracking(replay));
	TRY(deferred_chains_finish(&replay->deferred));
	TRY(tracker_finish(replay->tracker));
	if (replay->waits)
		TRY(waits_finish(replay->waits, replay->tracker, replay->latest));
	TRY(add_totals(replay));
	TRY(sample_identity_store(&replay->identity, replay->target->profile, replay->run));
	TRY(warn_of_damage(replay));
	TRY(warn_of_omissions(replay));
	TRY(add_caveats(replay));
	return images_finish(replay->images);
}
