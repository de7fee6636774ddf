#include "import/perf/waits.h"

#include "format/wall_clock.h"
#include "import/perf/wait_sources.h"
#include "track/placeholder.h"

#include <sys/param.h>

enum {
	/** The bits of sched_switch's prev_state that name a sleep. A higher one marks preemption.
	 */
	SLEEPING_STATES = 0xff
};

enum phase {
	PHASE_UNSEEN, ///< It has not yet run, or been switched.
	PHASE_RUNNING,
	PHASE_WAITING,
	PHASE_EXITED,
};

struct timeline {
	uint32_t tid;

	uint32_t pid; ///< 0 until a record of its own gives it.
	enum phase phase;
	bool has_run;
	uint64_t since;	    ///< Its time up to here has been counted.
	uint64_t losses;    ///< How many there had been by then.
	uint64_t unsampled; ///< Time on a CPU that no sample has been given yet.

	// Of the current wait.
	enum thread_state state;
	bool has_left;		///< Its switch record has come. That follows its sample.
	struct opa_sample wait; ///< Zeroed if it has no sample.
};

struct waits {
	struct wait_sources sources;
	const struct perf_data *recording;
	const struct import_target *target;
	opa_index run;
	bool follows_switches;
	bool saw_switch;
	struct wall_clock rows; ///< Added with the first sample.
	struct intern timelines;
	uint64_t losses;

	int64_t wait_count;
	int64_t estimated_waits;
	int64_t open_waits;
};

struct opa_error *waits_create(const struct perf_data *recording,
			       const struct import_target *target, opa_index run,
			       struct waits **ret)
{
	struct wait_sources sources = wait_sources_find(recording, target->profile);
	*ret = NULL;
	// A hardware trace has switches only so that it can be decoded.
	if (recording->is_for_hardware_trace ||
	    !(sources.has_switch_records || sources.follows_simpleperf || sources.off_cpu ||
	      sources.fields.next_tid.size))
		return NULL;
	TRY(ALLOCATE(*ret, 1));
	**ret = (struct waits){
		.sources = sources,
		.recording = recording,
		.target = target,
		.run = run,
		.follows_switches = sources.has_switch_records || sources.follows_simpleperf ||
				    (sources.is_system_wide && sources.fields.next_tid.size),
		.timelines = INTERN_OF(struct timeline, tid),
	};
	return NULL;
}

void waits_destroy(struct waits *waits)
{
	if (!waits)
		return;
	intern_deinit(&waits->timelines);
	free(waits);
}

/** @p sample gives the time, the thread and the stack. */
static struct opa_error *emit(struct waits *waits, struct opa_sample sample,
			      enum thread_state state, uint64_t duration)
{
	const struct import_target *target = waits->target;
	if (!duration || duration > INT64_MAX)
		return NULL;
	if (!waits->rows.event)
		TRY(wall_clock_add(target->profile, (uint32_t)waits->recording->events.count,
				   &waits->rows));
	sample.run = waits->run;
	sample.event = waits->rows.event;
	sample.labels = waits->rows.labels[state];
	sample.count = 1;
	sample.weight = (int64_t)duration;
	return target->sink.take(target->sink.context, &sample);
}

static struct opa_error *emit_placeholder(struct waits *waits, struct tracker *tracker,
					  const struct timeline *thread, const char *name,
					  enum thread_state state, uint64_t duration)
{
	struct opa_sample sample = { .time = thread->since };
	// perf inject may have left the flag that asked for switches, and none of them.
	if (!duration || !thread->pid || !(waits->saw_switch || waits->sources.on_cpu))
		return NULL;
	TRY(tracker_thread_row(tracker, thread->pid, thread->tid, &sample.thread));
	TRY(placeholder_add_stack(waits->target->profile, name, &sample.stack));
	return emit(waits, sample, state, duration);
}

static struct opa_error *count_wait(struct waits *waits, struct tracker *tracker,
				    const struct timeline *thread, uint64_t duration)
{
	const struct wait_sources *sources = &waits->sources;
	if ((sources->off_cpu && thread->state == THREAD_BLOCKED) ||
	    (sources->follows_simpleperf && !thread->wait.stack))
		return NULL;
	waits->wait_count++;
	// It may have run and begun another wait.
	bool spans_loss = thread->losses != waits->losses;
	if (thread->wait.stack && !spans_loss)
		return emit(waits, thread->wait, thread->state, duration);
	return emit_placeholder(waits, tracker, thread,
				spans_loss ? WALL_CLOCK_LOST : WALL_CLOCK_NO_STACK, thread->state,
				duration);
}

static struct opa_error *count_running(struct waits *waits, struct tracker *tracker,
				       struct timeline *thread, uint64_t duration)
{
	if (thread->losses != waits->losses && !waits->sources.follows_simpleperf)
		return emit_placeholder(waits, tracker, thread, WALL_CLOCK_LOST, THREAD_RUNNING,
					duration);
	if (!waits->sources.on_cpu)
		return emit_placeholder(waits, tracker, thread, WALL_CLOCK_NO_STACK, THREAD_RUNNING,
					duration);
	thread->unsampled += duration;
	return NULL;
}

/** Counts the thread's time up to @p time, when it enters @p phase. */
static struct opa_error *advance(struct waits *waits, struct tracker *tracker,
				 struct timeline *thread, uint64_t time, enum phase phase)
{
	uint64_t duration = time - MIN(thread->since, time);
	if (thread->phase == PHASE_WAITING)
		TRY(count_wait(waits, tracker, thread, duration));
	else if (thread->phase == PHASE_RUNNING)
		TRY(count_running(waits, tracker, thread, duration));
	thread->has_run |= phase == PHASE_RUNNING;
	thread->phase = phase;
	thread->since += duration;
	thread->losses = waits->losses;
	thread->state = THREAD_BLOCKED;
	thread->has_left = false;
	thread->wait = (struct opa_sample){ 0 };
	return NULL;
}

static struct opa_error *end_timeline(struct waits *waits, struct tracker *tracker,
				      struct timeline *thread, uint64_t time)
{
	TRY(advance(waits, tracker, thread, time, PHASE_EXITED));
	if (!waits->sources.follows_simpleperf)
		TRY(emit_placeholder(waits, tracker, thread, WALL_CLOCK_NO_STACK, THREAD_RUNNING,
				     thread->unsampled));
	thread->unsampled = 0;
	return NULL;
}

/** A thread that was there from the start has been in @p phase since then. */
static void first_seen(const struct waits *waits, struct timeline *thread, enum phase phase,
		       uint64_t time)
{
	if (thread->phase != PHASE_UNSEEN)
		return;
	thread->phase = phase;
	thread->state = THREAD_BLOCKED;
	// Switches that were inferred from others may have been missed before now.
	bool saw_all = !waits->sources.follows_simpleperf &&
		       (waits->sources.has_switch_records || waits->sources.is_system_wide);
	thread->since = saw_all ? waits->recording->start_clock : time;
}

/** Gives NULL for the idle task, and for one whose id is not known. */
static struct opa_error *find_timeline(struct waits *waits, uint32_t tid, struct timeline **ret)
{
	*ret = NULL;
	if (!tid || tid == RECORD_NO_ID)
		return NULL;
	return intern_get(&waits->timelines, &(struct timeline){ .tid = tid }, ret);
}

static struct opa_error *switch_in(struct waits *waits, struct tracker *tracker,
				   struct timeline *thread, uint64_t time)
{
	if (thread->phase == PHASE_EXITED)
		return NULL;
	first_seen(waits, thread, PHASE_WAITING, time);
	return advance(waits, tracker, thread, time, PHASE_RUNNING);
}

static struct opa_error *switch_out(struct waits *waits, struct tracker *tracker,
				    struct timeline *thread, const struct record *record)
{
	first_seen(waits, thread, PHASE_RUNNING, record->time);
	thread->has_run = true;
	// Several events may each record one switch.
	if (thread->phase == PHASE_RUNNING || thread->losses != waits->losses)
		TRY(advance(waits, tracker, thread, record->time, PHASE_WAITING));
	thread->has_left = true;
	if (record->context_switch.is_preempted)
		thread->state = THREAD_PREEMPTED;
	return NULL;
}

static struct opa_error *take_sample(struct waits *waits, struct tracker *tracker,
				     struct timeline *thread, const struct record *record,
				     bool is_at_switch)
{
	first_seen(waits, thread, PHASE_RUNNING, record->time);
	if (thread->phase == PHASE_WAITING) {
		// An interrupt may fall between a switch's sample and its record.
		if (!is_at_switch && waits->sources.has_switch_records && !thread->has_left)
			return NULL;
		waits->estimated_waits += !waits->sources.has_switch_records;
	}
	TRY(advance(waits, tracker, thread, record->time,
		    is_at_switch ? PHASE_WAITING : PHASE_RUNNING));
	thread->has_run = true;
	uint64_t state;
	if (is_at_switch &&
	    raw_field_read(waits->sources.fields.previous_state, record->sample.raw, &state) &&
	    !(state & SLEEPING_STATES))
		thread->state = THREAD_PREEMPTED;
	return NULL;
}

/** Without switch records, sched_switch on every CPU still shows each thread's return. */
static struct opa_error *follow_to_next(struct waits *waits, struct tracker *tracker,
					const struct record *record)
{
	const struct switch_fields *fields = &waits->sources.fields;
	uint64_t previous, next;
	// In a pid namespace the fields have other ids than the records. An exiting thread has
	// none.
	if (!raw_field_read(fields->previous_tid, record->sample.raw, &previous) ||
	    !raw_field_read(fields->next_tid, record->sample.raw, &next) ||
	    (previous != record->tid && record->tid != RECORD_NO_ID))
		return NULL;
	// Only a recording of every task sees the idle one.
	waits->follows_switches |= !previous;
	struct timeline *thread;
	TRY(find_timeline(waits, (uint32_t)next, &thread));
	return thread && waits->follows_switches ? switch_in(waits, tracker, thread, record->time)
						 : NULL;
}

static struct opa_error *take_of_thread(struct waits *waits, struct tracker *tracker,
					struct timeline *thread, const struct record *record,
					opa_index event)
{
	if (record->kind == RECORD_FORK) {
		if (thread->has_run)
			TRY(end_timeline(waits, tracker, thread, thread->since));
		*thread = (struct timeline){
			.tid = record->tid,
			.pid = record->pid,
			.phase = PHASE_WAITING,
			.since = record->time,
			.losses = waits->losses,
			.state = THREAD_PREEMPTED,
		};
		return NULL;
	}
	// A thread that calls exec takes over the id of the first, which has exited.
	if (record->kind == RECORD_NAME && record->name.by_exec && thread->phase == PHASE_EXITED)
		return advance(waits, tracker, thread, record->time, PHASE_RUNNING);
	if (thread->phase == PHASE_EXITED)
		return NULL;
	switch (record->kind) {
	case RECORD_SWITCH:
		return record->context_switch.is_out
			       ? switch_out(waits, tracker, thread, record)
			       : switch_in(waits, tracker, thread, record->time);
	case RECORD_SAMPLE:
		// Another event's sample may be taken on a thread's behalf, while it sleeps.
		return event == waits->sources.at_switch || event == waits->sources.on_cpu
			       ? take_sample(waits, tracker, thread, record,
					     event == waits->sources.at_switch)
			       : NULL;
	case RECORD_EXIT:
		first_seen(waits, thread, PHASE_RUNNING, record->time);
		return end_timeline(waits, tracker, thread, record->time);
	default:
		return NULL;
	}
}

struct opa_error *waits_take(struct waits *waits, struct tracker *tracker,
			     const struct record *record, opa_index event)
{
	if (record->kind == RECORD_LOSS) {
		waits->losses += record->loss.kind == OPA_LOSS_RECORDS && record->time;
		return NULL;
	}
	bool is_at_switch = record->kind == RECORD_SAMPLE && event == waits->sources.at_switch;
	waits->saw_switch |= is_at_switch || record->kind == RECORD_SWITCH;
	if (is_at_switch && !waits->sources.has_switch_records &&
	    !waits->sources.follows_simpleperf)
		TRY(follow_to_next(waits, tracker, record));

	struct timeline *thread;
	TRY(find_timeline(waits, record->tid, &thread));
	if (!thread)
		return NULL;
	if (record->kind != RECORD_FORK || !thread->pid)
		thread->pid = record->pid;
	return record->time && waits->follows_switches
		       ? take_of_thread(waits, tracker, thread, record, event)
		       : NULL;
}

/** The time on a CPU that a sample stands for. @p thread is NULL if switches are not followed. */
static uint64_t running_time(const struct wait_sources *sources, struct timeline *thread,
			     const struct opa_sample *sample)
{
	uint64_t period = (uint64_t)sample->weight;
	if (sources->on_cpu_is_clock && (!thread || sources->follows_simpleperf))
		return period;
	if (!thread)
		return sources->on_cpu_frequency
			       ? NANOSECONDS_PER_SECOND / sources->on_cpu_frequency
			       : 0;
	// A clock's sample says nothing of the time when it did not tick, such as in the kernel.
	uint64_t share =
		sources->on_cpu_is_clock ? MIN(period, thread->unsampled) : thread->unsampled;
	thread->unsampled -= share;
	return share;
}

static struct opa_error *take_from_tracker(void *context, const struct opa_sample *sample)
{
	struct waits *waits = context;
	const struct wait_sources *sources = &waits->sources;
	const struct import_target *target = waits->target;
	uint32_t tid = opa_threads(target->profile)[sample->thread].id;
	TRY(target->sink.take(target->sink.context, sample));
	struct timeline *thread;
	TRY(find_timeline(waits, tid, &thread));
	if (!thread)
		return NULL;
	if (sample->event == sources->off_cpu)
		return emit(waits, *sample, THREAD_BLOCKED, (uint64_t)sample->weight);
	if (sample->event == sources->on_cpu && (waits->follows_switches || sources->off_cpu))
		return emit(waits, *sample, THREAD_RUNNING,
			    running_time(sources, waits->follows_switches ? thread : NULL, sample));
	if (sample->event == sources->at_switch && thread->phase == PHASE_WAITING &&
	    thread->since == sample->time)
		thread->wait = *sample;
	return NULL;
}

bool waits_follow_switches(const struct waits *waits)
{
	return waits->follows_switches;
}

struct sample_sink waits_sink(struct waits *waits)
{
	return (struct sample_sink){ take_from_tracker, waits };
}

static struct opa_error *add_caveats(const struct waits *waits)
{
	const struct wait_sources *sources = &waits->sources;
	bool only_off_cpu = sources->off_cpu && !waits->follows_switches;
	const struct {
		bool applies;
		struct caveat caveat;
	} known[] = {
		{ waits->estimated_waits,
		  { "estimated-waits",
		    "the ends of some waits were not recorded, so they last until the thread's next sample",
		    "record with --switch-events, or a later simpleperf", "waits",
		    waits->estimated_waits, waits->wait_count } },
		{ waits->open_waits,
		  { "open-waits",
		    "waits that had not ended with the recording are left out, as in simpleperf's reports",
		    .unit = "waits", .amount = waits->open_waits } },
		{ only_off_cpu,
		  { "no-preemption", "wall-clock lacks the time that threads waited for a CPU",
		    .cure = "record with --switch-events too" } },
		{ only_off_cpu && !sources->on_cpu_is_clock && !sources->on_cpu_frequency,
		  { "no-running-time", "wall-clock lacks the time that threads ran",
		    .cure = "record with -e cpu-clock" } },
		{ waits->follows_switches && !sources->at_switch && !sources->off_cpu,
		  { "no-wait-stacks", "the stacks in which threads waited were not recorded",
		    .cure = "record with -g -e context-switches/period=1/ too" } },
		{ waits->follows_switches && (perf_data_has_argument(waits->recording, "-C*") ||
					      perf_data_has_argument(waits->recording, "--cpu") ||
					      perf_data_has_argument(waits->recording, "--cpu=*")),
		  { "waits-on-some-cpus", "time on CPUs that were not recorded counts as waiting",
		    .cure = "record on every CPU" } },
	};
	for (size_t i = 0; waits->rows.event && i < ARRAY_SIZE(known); i++)
		if (known[i].applies)
			TRY(profile_add_caveat(waits->target->profile, waits->run,
					       waits->rows.event, &known[i].caveat));
	return NULL;
}

struct opa_error *waits_finish(struct waits *waits, struct tracker *tracker, uint64_t end)
{
	for (uint32_t i = 1; i <= waits->timelines.count; i++) {
		struct timeline *thread = intern_row(&waits->timelines, i);
		// A child that was never seen to run may not have been watched.
		if (!thread->has_run || thread->phase == PHASE_EXITED)
			continue;
		if (waits->sources.follows_simpleperf)
			waits->open_waits += thread->wait.stack != 0;
		else
			TRY(end_timeline(waits, tracker, thread, end));
	}
	return add_caveats(waits);
}
