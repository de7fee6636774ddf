/*
 * Sampling with perf events: choosing which to open, and turning their rings into one stream.
 *
 * The whole system is sampled with events on each CPU. A command or a process is sampled with
 * events on its threads, which disturb nobody else but miss threads shorter than the period. When
 * that begins to matter, and if it is allowed and harmless, the CPUs' events take over for as long
 * as threads keep ending. Their records of other processes are dropped here.
 */
#include "collect/source/cpu_events.h"
#include "collect/source/cpus.h"
#include "collect/source/perf_features.h"
#include "collect/source/perf_stream.h"
#include "collect/source/running.h"
#include "collect/source/thread_events.h"
#include "collect/source/unsampled.h"
#include "collect/waits/watch.h"
#include "track/clock.h"

#include <linux/perf_event.h>
#include <sys/param.h>

#define MILLISECOND (NANOSECONDS_PER_SECOND / 1000)
/** How long to try to cover every thread: at the start, and at each check after that. */
#define FIRST_PATIENCE (1000 * MILLISECOND)
#define LATER_PATIENCE (5 * MILLISECOND)
/** While threads are ending, checks are as frequent as their cost allows. */
#define QUIET_CHECK_INTERVAL (400 * MILLISECOND)
#define CHECK_INTERVAL_BY_COST 100
/** The threads' events come back when none has ended for this long. */
#define QUIET_TIME (5000 * MILLISECOND)
#define NEVER INT64_MAX

struct perf_source {
	struct sampling *sampling;
	struct record_sink sink;
	struct perf_events events;
	struct perf_stream stream;
	struct cpu_events cpus;
	struct wait_watch *waits;
	int64_t started_at;
	uint64_t reported_losses;

	// The rest is for a command or a process.
	struct family *family;
	struct thread_events threads;
	struct unsampled *unsampled; ///< For each request.
	int64_t cpus_from; ///< Between these two times, the CPUs' events are those that count.
	int64_t cpus_until;
	bool avoids_cpus; ///< Their events are refused, or would do harm.
	uint32_t online_cpus;
	struct {
		int64_t time;
		int64_t cost;
		int64_t charged;
		uint64_t ended_threads;
		int64_t last_ending; ///< The last check at which that number had grown.
	} check;
};

static size_t request_count(const struct perf_source *source)
{
	return source->sampling->events.requests.count;
}

static void destroy(void *self)
{
	struct perf_source *source = self;
	if (!source)
		return;
	wait_watch_destroy(source->waits);
	cpu_events_close(&source->cpus);
	thread_events_deinit(&source->threads);
	perf_stream_deinit(&source->stream);
	perf_events_deinit(&source->events);
	for (size_t i = 0; source->unsampled && i < request_count(source); i++)
		unsampled_deinit(&source->unsampled[i]);
	free(source->unsampled);
	free(source);
}

static bool is_of_family(const struct family *family, const struct record *record)
{
	return record->kind == RECORD_LOSS ||
	       family_find(family, record->kind == RECORD_FORK ? record->parent.pid : record->pid);
}

static struct opa_error *choose_for_family(struct perf_source *source,
					   const struct open_event *event,
					   const struct record *record, bool *is_wanted)
{
	int64_t time = (int64_t)record->time;
	bool is_of_cpu = event->set == CPU_SET_NUMBER;
	if (is_of_cpu)
		*is_wanted = is_of_family(source->family, record);
	else
		TRY(thread_events_observe(&source->threads, event, record, is_wanted));
	// Other programs' samples may be what has filled the ring.
	source->avoids_cpus |=
		is_of_cpu && record->kind == RECORD_LOSS && record->loss.kind == OPA_LOSS_RECORDS;
	if (record->kind != RECORD_LOSS)
		*is_wanted &= time >= source->started_at &&
			      is_of_cpu == (source->cpus_from <= time && time < source->cpus_until);

	// The sink shows the family the records that it gets.
	if (!*is_wanted)
		return record->kind == RECORD_FORK ? family_observe(source->family, record) : NULL;
	for (uint32_t i = 0; i < request_count(source); i++)
		if (record->kind != RECORD_SAMPLE || i == event->place)
			TRY(unsampled_observe(&source->unsampled[i], record));
	return NULL;
}

static struct opa_error *take_record(void *context, const struct open_event *event,
				     const struct record *record)
{
	struct perf_source *source = context;
	bool is_wanted = true;
	if (record->kind == RECORD_LOSS && record->loss.kind == OPA_LOSS_RECORDS)
		source->reported_losses += record->loss.count;
	if (source->family)
		TRY(choose_for_family(source, event, record, &is_wanted));
	return is_wanted && source->started_at != NEVER
		       ? source->sink.take(source->sink.context, record, event->place)
		       : NULL;
}

static struct opa_error *catch_up(void *source)
{
	return perf_stream_catch_up(&((struct perf_source *)source)->stream);
}

static struct opa_error *read_usage(struct perf_source *source)
{
	struct usage now = { .charged = source->family->charged };
	TRY(running_switches(&now.switches));
	for (uint32_t i = 0; i < request_count(source); i++) {
		now.totals =
			perf_events_totals(&source->events, i, source->unsampled[i].now_by_cpu);
		source->unsampled[i].now = now;
	}
	return NULL;
}

/** In this order, threads that run on meanwhile do not seem to have escaped their events. */
static struct opa_error *measure(struct perf_source *source)
{
	return family_measure(source->family) ?: read_usage(source);
}

static struct opa_error *prepare(struct perf_source *source, struct notices *notices)
{
	struct sampling *sampling = source->sampling;
	sampling->max_depth =
		(uint32_t)kernel_setting("perf_event_max_stack", PERF_MAX_STACK_DEPTH);
	TRY(perf_events_init(&source->events, sampling, notices));
	TRY(target_check_cpus(&sampling->target, (uint32_t)source->events.cpu_count));
	if (!source->family)
		return cpu_events_open(&source->cpus, PERF_START_LATER);

	TRY(ALLOCATE(source->unsampled, request_count(source)));
	for (uint32_t i = 0; i < request_count(source); i++)
		TRY(unsampled_init(&source->unsampled[i], sampling, i, source->sink,
				   (uint32_t)source->events.cpu_count));
	TRY(thread_events_init(&source->threads));
	if (!source->threads.is_settled)
		TRY(thread_events_settle(&source->threads, FIRST_PATIENCE));
	source->threads.has_started = true;
	if (!source->events.open.count)
		return error_new(OPA_ERROR_USAGE, "there is no process %d", sampling->target.pid);
	return sampling->target.kind == TARGET_COMMAND ? read_usage(source) : NULL;
}

static struct opa_error *create(struct sampling *sampling, struct record_sink sink,
				struct notices *notices, void **ret)
{
	struct perf_source *source;
	TRY(ALLOCATE(source, 1));
	*source = (struct perf_source){
		.sampling = sampling,
		.sink = sink,
		.cpus = cpu_events_of(&source->events),
		.started_at = NEVER,
		.family = sampling->family,
		.threads = { .events = &source->events,
			     .family = sampling->family,
			     .catch_up = catch_up,
			     .context = source },
		.cpus_from = NEVER,
		.cpus_until = NEVER,
		.online_cpus = cpus_count_online(),
	};
	perf_stream_init(&source->stream, &source->events, take_record, source);
	struct opa_error *error =
		prepare(source, notices)
			?: wait_watch_create(&source->stream, &source->sink, &source->waits);
	if (error)
		destroy(source);
	else
		*ret = source;
	return error;
}

/** Their events are open already, so whatever /proc does not show yet will come as a record. */
static struct opa_error *announce_members(struct perf_source *source, bool all)
{
	for (uint32_t i = 1; i <= source->family->members.count; i++) {
		struct member *member = family_member(source->family, i);
		bool is_due = all || !member->is_announced;
		member->is_announced = true;
		if (is_due && !member->is_gone)
			TRY(running_announce(member->pid, source->sink));
	}
	return NULL;
}

static void resume_unsampled(struct perf_source *source)
{
	for (uint32_t i = 0; i < request_count(source); i++)
		unsampled_resume(&source->unsampled[i]);
}

/** Compares the usage that was read last with the samples. */
static struct opa_error *compare_unsampled(struct perf_source *source, bool is_last,
					   struct findings *findings)
{
	TRY(catch_up(source));
	struct comparison comparison = {
		.time = clock_now(CLOCK_MONOTONIC),
		.may_count_twice = source->threads.may_count_twice,
		.is_last = is_last,
		.living_threads = is_last ? thread_events_count(&source->threads) : 0,
	};
	TRY(announce_members(source, false));
	// The time of a command's processes comes back to us, through those that wait for them.
	int64_t since = source->cpus_until == NEVER ? source->started_at : source->cpus_until;
	if (source->sampling->target.kind == TARGET_PROCESS)
		TRY(thread_events_check_exits(&source->threads, since));
	for (uint32_t i = 0; i < request_count(source); i++)
		TRY(unsampled_compare(&source->unsampled[i], &comparison, findings));
	return NULL;
}

static struct opa_error *start(void *self)
{
	struct perf_source *source = self;
	if (!source->family) {
		source->started_at = 0;
		perf_events_control(&source->events, PERF_EVENT_IOC_ENABLE);
		int64_t now = clock_now(CLOCK_MONOTONIC);
		return running_announce_all(source->sink) ?: wait_watch_start(source->waits, now);
	}
	// A command's usage is from before its exec.
	if (source->sampling->target.kind == TARGET_COMMAND) {
		source->started_at = 0;
	} else {
		TRY(measure(source));
		int64_t now = clock_now(CLOCK_MONOTONIC);
		TRY(catch_up(source));
		source->started_at = now;
	}
	resume_unsampled(source);
	TRY(announce_members(source, source->sampling->target.kind == TARGET_PROCESS));
	return wait_watch_start(source->waits, source->started_at);
}

static int ready_fd(const void *self)
{
	return rings_ready_fd(((const struct perf_source *)self)->events.rings);
}

static struct opa_error *hand_over_to_cpus(struct perf_source *source)
{
	bool is_harmless;
	TRY(cpu_events_are_harmless(source->sampling, &is_harmless));
	source->cpus_from = source->cpus_until = NEVER;
	AUTO_ERROR struct opa_error *refusal =
		is_harmless ? cpu_events_open(&source->cpus, PERF_START_NOW) : NULL;
	if (refusal || !is_harmless) {
		source->avoids_cpus = true;
		cpu_events_close(&source->cpus);
		return NULL;
	}
	TRY(measure(source));
	source->cpus_from = clock_now(CLOCK_MONOTONIC);
	if (!source->threads.is_settled)
		TRY(family_search(source->family));
	TRY(compare_unsampled(source, true, &(struct findings){ 0 }));
	thread_events_close(&source->threads);
	return NULL;
}

static struct opa_error *hand_over_to_threads(struct perf_source *source)
{
	TRY(thread_events_settle(&source->threads, LATER_PATIENCE));
	TRY(measure(source));
	source->cpus_until = clock_now(CLOCK_MONOTONIC);
	TRY(catch_up(source));
	resume_unsampled(source);
	cpu_events_close(&source->cpus);
	// Mappings may have been among the records that were lost.
	return announce_members(source, source->avoids_cpus);
}

static struct opa_error *check_threads(struct perf_source *source, bool has_endings)
{
	struct thread_events *threads = &source->threads;
	struct findings findings = { 0 };
	TRY(measure(source));
	TRY(compare_unsampled(source, false, &findings));
	has_endings |= source->family->ended_threads != source->check.ended_threads;
	thread_events_sweep(threads);

	// Hardware events cannot always be opened for a CPU that is offline.
	uint32_t were_online = source->online_cpus;
	if (source->events.has_gaps)
		source->online_cpus = cpus_count_online();
	if (source->online_cpus > were_online)
		thread_events_close(threads);

	uint32_t last_set = source->events.last_set;
	if (!threads->is_settled || findings.has_excess_charge)
		TRY(thread_events_settle(threads, LATER_PATIENCE));
	// Unless a new set, an exit or a refusal explains it, some thread only seems to be covered.
	if (findings.has_unwatched && last_set == source->events.last_set && !has_endings &&
	    !threads->has_refusal) {
		thread_events_close(threads);
		TRY(thread_events_settle(threads, LATER_PATIENCE));
	}
	if ((!threads->is_settled || findings.has_short_threads) && !source->avoids_cpus)
		TRY(hand_over_to_cpus(source));
	return announce_members(source, false);
}

static struct opa_error *check_family(struct perf_source *source)
{
	int64_t now = clock_now(CLOCK_MONOTONIC), interval = now - source->check.time;
	bool has_endings = source->family->ended_threads != source->check.ended_threads;
	bool is_urgent = !source->cpus.states && (has_endings || !source->threads.is_settled);
	if (interval < CHECK_INTERVAL_BY_COST * source->check.cost ||
	    (!is_urgent && interval < QUIET_CHECK_INTERVAL))
		return NULL;
	// A check reads every thread's events, and can find nothing while all of them sleep.
	int64_t charged = cpu_time_sum(source->family->charged);
	if (!is_urgent && !source->cpus.states && charged == source->check.charged)
		return NULL;

	source->check.time = now;
	source->check.charged = charged;
	source->check.ended_threads = source->family->ended_threads;
	source->check.last_ending = has_endings ? now : source->check.last_ending;
	int64_t before = clock_now(CLOCK_THREAD_CPUTIME_ID) - source->stream.time_in_sink;
	if (!source->cpus.states)
		TRY(check_threads(source, has_endings));
	else if (source->avoids_cpus ||
		 now - MAX(source->check.last_ending, source->cpus_from) > QUIET_TIME)
		TRY(hand_over_to_threads(source));
	source->check.cost =
		clock_now(CLOCK_THREAD_CPUTIME_ID) - source->stream.time_in_sink - before;
	return NULL;
}

static struct opa_error *check_cpus(struct perf_source *source)
{
	bool has_reopened;
	TRY(cpu_events_check(&source->cpus, &has_reopened));
	if (!has_reopened)
		return NULL;
	// Tasks may have forked, or mapped files, while that CPU reported nothing.
	TRY(catch_up(source));
	if (!source->family)
		return running_announce_all(source->sink);
	TRY(family_search(source->family));
	return announce_members(source, true);
}

static struct opa_error *deliver(void *self)
{
	struct perf_source *source = self;
	TRY(perf_stream_read(&source->stream));
	TRY(wait_watch_deliver(source->waits));
	TRY(check_cpus(source));
	return source->family ? check_family(source) : NULL;
}

/** A loss is reported with the next record that fits, so the last one may never have been. */
static struct opa_error *report_last_losses(struct perf_source *source)
{
	uint64_t lost = perf_events_losses(&source->events);
	if (lost <= source->reported_losses)
		return NULL;
	// Some kernels also count samples here that they dropped with room to spare.
	bool was_full = rings_have_filled(source->events.rings);
	struct record record = {
		.kind = RECORD_LOSS,
		.loss = { was_full ? OPA_LOSS_RECORDS : OPA_LOSS_SAMPLES,
			  lost - source->reported_losses },
	};
	for (uint32_t i = 0; source->unsampled && i < request_count(source); i++)
		TRY(unsampled_observe(&source->unsampled[i], &record));
	return source->sink.take(source->sink.context, &record, 0);
}

static struct opa_error *finish(void *self)
{
	struct perf_source *source = self;
	struct notices *notices = source->events.opening.notices;
	TRY(wait_watch_stop(source->waits));
	// The threads may run on, and be charged for it, so their account is read first.
	if (source->family)
		TRY(family_measure(source->family));
	perf_events_control(&source->events, PERF_EVENT_IOC_DISABLE);
	TRY(perf_stream_finish(&source->stream));
	TRY(report_last_losses(source));
	for (uint32_t i = 0; i < request_count(source); i++) {
		struct event_totals totals = perf_events_totals(&source->events, i, NULL);
		TRY(shortfall_warn(&source->sampling->events.requests.items[i].type, &totals,
				   notices));
	}
	if (!source->family)
		return NULL;
	TRY(read_usage(source));
	TRY(compare_unsampled(source, true, &(struct findings){ 0 }));
	for (uint32_t i = 0; i < request_count(source); i++)
		TRY(unsampled_explain(&source->unsampled[i], notices));
	return NULL;
}

const struct sampler perf_sampler = { "perf", create, destroy, start, ready_fd, deliver, finish };
