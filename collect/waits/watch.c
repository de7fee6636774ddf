#include "collect/waits/watch.h"

#include "collect/waits/prober.h"
#include "collect/waits/thread_list.h"
#include "track/clock.h"

#include <sys/param.h>

/** A listing of the threads is followed by a rest of so many times its cost, and of at least this
 * long. */
#define LISTING_REST_BY_COST 100
#define LEAST_LISTING_REST (NANOSECONDS_PER_SECOND / 20)
#define USUAL_ROUND_INTERVAL ((uint64_t)NANOSECONDS_PER_SECOND / 500)

enum {
	MOST_PERIODS_IN_A_ROUND = 2,
	MOST_ROUNDS_IN_A_PERIOD = 4,
	/** For a path, or for a sample's registers and chain. */
	LARGEST_PLAIN_RECORD = 5 << 10,
};

struct wait_watch {
	struct perf_stream *stream;
	const struct sampling *sampling;
	struct record_sink sink;
	size_t place; ///< Of wall-clock, among the events.
	struct prober *prober;

	finding_vector findings; ///< In order of time. Those before `sent` have been freed.
	size_t sent;
	struct intern listed; ///< The threads of the last listing.
	bool needs_listing;
	int64_t next_listing;
};

static struct opa_error *send(struct wait_watch *watch, const struct finding *finding)
{
	struct record record = {
		.kind = RECORD_OBSERVATION,
		.time = finding->time,
		.pid = finding->pid,
		.tid = finding->tid,
		.observation = &finding->observation,
	};
	return watch->sink.take(watch->sink.context, &record, watch->place);
}

static int compare_times(const void *left, const void *right, void *unused)
{
	return COMPARE((*(struct finding *const *)left)->time,
		       (*(struct finding *const *)right)->time);
}

static struct opa_error *fetch_findings(struct wait_watch *watch)
{
	finding_vector *findings = &watch->findings;
	size_t before = findings->count;
	TRY(prober_take(watch->prober, findings));
	if (findings->count == before)
		return NULL;
	findings->count -= watch->sent;
	memmove(findings->items, findings->items + watch->sent,
		findings->count * sizeof(struct finding *));
	watch->sent = 0;
	vector_sort(findings, compare_times, NULL);
	return NULL;
}

static struct opa_error *send_findings_before(struct wait_watch *watch, uint64_t time)
{
	TRY(fetch_findings(watch));
	while (watch->sent < watch->findings.count &&
	       watch->findings.items[watch->sent]->time < time) {
		AUTO_FREE struct finding *finding = watch->findings.items[watch->sent++];
		TRY(send(watch, finding));
		if (finding->observation.kind == OBSERVED_LOSS_END) {
			watch->needs_listing = true;
			intern_clear(&watch->listed);
		}
	}
	return NULL;
}

static struct opa_error *take(void *context, const struct record *record, size_t event)
{
	struct wait_watch *watch = context;
	// Records of other kinds may be made from /proc, and be ahead of the stream.
	if (record->kind == RECORD_SWITCH || record->kind == RECORD_SAMPLE ||
	    record->kind == RECORD_FORK || record->kind == RECORD_EXIT)
		TRY(send_findings_before(watch, record->time));
	// A thread may come into a cgroup and leave it again between one listing and the next.
	if (watch->sampling->target.cgroup &&
	    (record->kind == RECORD_SWITCH ||
	     (record->kind == RECORD_FORK && intern_find(&watch->listed, &record->parent.tid))))
		TRY(intern_add(&watch->listed, &record->tid, &(uint32_t){ 0 }));
	watch->needs_listing |= record->kind == RECORD_NAME && record->name.is_present;
	return watch->sink.take(watch->sink.context, record, event);
}

/** Probes do not interrupt the program, so they follow the period only if that is extreme. */
static uint64_t round_interval(uint64_t period)
{
	return MAX(MIN(USUAL_ROUND_INTERVAL, MOST_PERIODS_IN_A_ROUND * period),
		   period / MOST_ROUNDS_IN_A_PERIOD);
}

struct opa_error *wait_watch_create(struct perf_stream *stream, struct record_sink *sink,
				    struct wait_watch **ret)
{
	const struct sampling *sampling = stream->events->opening.sampling;
	const struct event_request *request = events_find_wall_clock(&sampling->events);
	*ret = NULL;
	if (!request || !stream->events->open.count)
		return NULL;
	if (sampling->target.cpus.count)
		return error_new(OPA_ERROR_USAGE,
				 "%s follows threads from CPU to CPU; leave out --cpu",
				 request->type.name);
	const struct open_event *any = intern_row(&stream->events->open, 1);
	struct prober_options options = {
		.rings = stream->events->rings,
		.layout = any->event.layout,
		.largest_record =
			LARGEST_PLAIN_RECORD +
			(sampling->stack_method == OPA_STACKS_UNWOUND ? sampling->stack_size : 0),
		.interval = round_interval(event_fixed_period(request)),
		.reads_kernel = !(request->excluded & OPA_MODE_KERNEL),
		.copies_stacks = sampling->stack_method != 0,
	};
	struct wait_watch *watch;
	TRY(ALLOCATE(watch, 1));
	*watch = (struct wait_watch){
		.stream = stream,
		.sampling = sampling,
		.sink = *sink,
		.place = (size_t)(request - sampling->events.requests.items),
		.listed = INTERN_OF_NUMBERS,
	};
	*ret = watch;
	*sink = (struct record_sink){ take, watch };
	return prober_create(&options, &watch->prober);
}

void wait_watch_destroy(struct wait_watch *watch)
{
	if (!watch)
		return;
	prober_destroy(watch->prober);
	for (size_t i = watch->sent; i < watch->findings.count; i++)
		free(watch->findings.items[i]);
	free(watch->findings.items);
	intern_deinit(&watch->listed);
	free(watch);
}

static struct opa_error *welcome(struct wait_watch *watch, uint32_t tid, uint64_t time)
{
	struct listed_thread entry;
	TRY(thread_list_describe(tid, &entry));
	if (!entry.pid)
		return NULL;
	struct finding present = {
		time, entry.pid, tid, { OBSERVED_PRESENT, .is_runnable = entry.is_runnable }
	};
	TRY(send(watch, &present));
	return prober_add_thread(watch->prober, entry.pid, tid);
}

/** Tells which threads have come since the last listing, and which have left a cgroup. */
static struct opa_error *list_threads(struct wait_watch *watch, int64_t time)
{
	int64_t before = clock_now(CLOCK_THREAD_CPUTIME_ID);
	AUTO(intern_deinit) struct intern earlier = watch->listed;
	watch->listed = INTERN_OF_NUMBERS;
	watch->needs_listing = false;
	TRY(thread_list_read(watch->sampling, &watch->listed));
	for (uint32_t i = 1; i <= watch->listed.count; i++) {
		const uint32_t *tid = intern_row(&watch->listed, i);
		if (!intern_find(&earlier, tid))
			TRY(welcome(watch, *tid, (uint64_t)time));
	}
	for (uint32_t i = 1; watch->sampling->target.cgroup && i <= earlier.count; i++) {
		const uint32_t *tid = intern_row(&earlier, i);
		if (!intern_find(&watch->listed, tid))
			TRY(send(watch, &(struct finding){ (uint64_t)time, .tid = *tid,
							   .observation.kind = OBSERVED_ABSENT }));
	}
	int64_t cost = clock_now(CLOCK_THREAD_CPUTIME_ID) - before;
	watch->next_listing = time + MAX(LEAST_LISTING_REST, LISTING_REST_BY_COST * cost);
	return NULL;
}

struct opa_error *wait_watch_start(struct wait_watch *watch, int64_t time)
{
	if (!watch || watch->sampling->target.kind == TARGET_COMMAND)
		return NULL;
	return list_threads(watch, time);
}

static struct opa_error *catch_up(struct wait_watch *watch, int64_t time)
{
	TRY(perf_stream_catch_up(watch->stream));
	TRY(send_findings_before(watch, (uint64_t)time));
	return send(watch,
		    &(struct finding){ (uint64_t)time, .observation.kind = OBSERVED_PROGRESS });
}

struct opa_error *wait_watch_deliver(struct wait_watch *watch)
{
	if (!watch)
		return NULL;
	int64_t now = clock_now(CLOCK_MONOTONIC);
	TRY(catch_up(watch, now));
	// No record says that a thread has been moved to another cgroup.
	bool is_due = watch->needs_listing || watch->sampling->target.cgroup;
	return is_due && now >= watch->next_listing ? list_threads(watch, now) : NULL;
}

struct opa_error *wait_watch_stop(struct wait_watch *watch)
{
	if (!watch)
		return NULL;
	watch->next_listing = 0;
	TRY(wait_watch_deliver(watch));
	prober_stop(watch->prober);
	return catch_up(watch, clock_now(CLOCK_MONOTONIC));
}
