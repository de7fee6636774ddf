#include "collect/waits/prober.h"

#include "collect/waits/probe.h"
#include "common/intern.h"
#include "track/clock.h"

#include <linux/perf_event.h>
#include <pthread.h>
#include <sys/param.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#define MILLISECOND ((uint64_t)NANOSECONDS_PER_SECOND / 1000)
/** Probes may go on at one in this time, which is about a tenth of a core with their unwinding. */
#define TIME_FOR_EACH_PROBE (MILLISECOND / 2)
/** A round that is later than this has missed too much for other rounds to stand in for it. */
#define LONGEST_DELAY (50 * MILLISECOND)
#define LONGEST_RESTING_INTERVAL (20 * MILLISECOND)
#define SWEEP_INTERVAL (1000 * MILLISECOND)
/** Such a wait may well end between the emptying of the rings and its thread's turn. */
#define SHORT_WAIT MILLISECOND
/** Such a wait takes hardly longer than a probe. */
#define BRIEF_WAIT (MILLISECOND / 10)
#define TIME_SLICE (MILLISECOND / 10)

enum {
	MOST_PROBES_IN_ROUND = 64,
	/** So many may be saved up, for a large pool of threads that starts all at once. */
	MOST_PROBES_SAVED = 4000,
	MOST_QUEUED_BYTES = 4 << 20,
	/** Rounds rest while nothing switches. What they then miss is at most this part of the
	 * time. */
	QUIET_TIME_BY_INTERVAL = 64,
	NICE_VALUE = -10,
};

struct switched_thread {
	uint32_t tid;
	uint32_t pid;
	uint64_t time;		///< Of its latest switch. The rings are not read in order of time.
	uint64_t shortest_wait; ///< Of those that have ended since its last probe, or 0.
	bool is_waiting;	///< In a wait that has not been probed.
	bool is_candidate;
};

struct prober {
	struct prober_options options;
	pthread_t thread;
	bool is_running;
	bool must_stop;	   ///< Atomic.
	bool has_findings; ///< Atomic.

	// The thread's own.
	struct probe probe;
	unsigned short seed[3];
	uint64_t swept_at;
	uint64_t interval; ///< The mean time from the last round to the next.

	pthread_mutex_t lock; ///< Guards the rest. It is taken after that of the rings.
	struct intern threads;
	u32_vector candidates; ///< The ids of all that need a probe, and of some that did.
	uint64_t allowance;    ///< Grows with the time, and each probe takes TIME_FOR_EACH_PROBE.
	uint64_t emptied_at;   ///< A time before the rings were last emptied.
	uint64_t switched_at;  ///< When some thread last needed a probe, or was switched.
	finding_vector findings;
	size_t queued_bytes;
	struct opa_error *error;
};

static uint64_t now(void)
{
	return (uint64_t)clock_now(CLOCK_MONOTONIC);
}

static struct opa_bytes copy_to(char *room, struct opa_bytes bytes)
{
	if (bytes.size)
		memcpy(room, bytes.data, bytes.size);
	return bytes_at(room, bytes.size);
}

static struct opa_error *queue(struct prober *prober, const struct finding *found)
{
	struct opa_bytes user = found->observation.user_stack;
	struct opa_bytes kernel = found->observation.kernel_stack;
	size_t size = sizeof(*found) + user.size + kernel.size;
	TRY(vector_reserve(&prober->findings, prober->findings.count + 1));
	struct finding *copy = malloc(size);
	if (!copy)
		return error_no_memory();
	*copy = *found;
	copy->observation.user_stack = copy_to(copy->bytes, user);
	copy->observation.kernel_stack = copy_to(copy->bytes + user.size, kernel);
	prober->findings.items[prober->findings.count++] = copy;
	prober->queued_bytes += size;
	__atomic_store_n(&prober->has_findings, true, __ATOMIC_RELEASE);
	return NULL;
}

static struct opa_error *queue_mark(struct prober *prober, enum observation_kind kind,
				    uint64_t time)
{
	return queue(prober, &(struct finding){ time, .observation.kind = kind });
}

static bool has_waited_under(const struct switched_thread *thread, uint64_t length)
{
	return thread->shortest_wait && thread->shortest_wait < length;
}

/** Were one with short waits chosen only while in one, its next wait would be read too often. */
static bool needs_probe(const struct switched_thread *thread)
{
	return thread->is_waiting || has_waited_under(thread, SHORT_WAIT);
}

static struct opa_error *note_switch(struct prober *prober, struct switched_thread latest)
{
	struct switched_thread *thread;
	if (!latest.tid || latest.tid == RECORD_NO_ID)
		return NULL;
	TRY(intern_get(&prober->threads, &latest, &thread));
	if (latest.time < thread->time)
		return NULL;
	uint64_t length = latest.time - thread->time;
	bool ends_wait = thread->is_waiting && !latest.is_waiting;
	latest.shortest_wait =
		ends_wait && !has_waited_under(thread, length) ? length : thread->shortest_wait;
	bool was_candidate = thread->is_candidate;
	*thread = latest;
	thread->is_candidate = was_candidate || needs_probe(thread);
	return thread->is_candidate && !was_candidate ? vector_push(&prober->candidates, latest.tid)
						      : NULL;
}

static struct opa_error *scan_ring(struct prober *prober, struct opa_bytes bytes, size_t least_room)
{
	uint64_t last_time = prober->emptied_at;
	for (struct cursor records = cursor_over(bytes, HOST_IS_BIG_ENDIAN); records.left;) {
		struct cursor ahead = records;
		struct record_header header = record_read_header(&ahead);
		struct opa_bytes whole =
			cursor_bytes(&records, MAX(header.size, RECORD_HEADER_SIZE));
		struct record record;
		if (header.type == PERF_RECORD_SAMPLE)
			continue;
		TRY(record_decode(&prober->options.layout, whole, &record));
		if (record.kind != RECORD_SWITCH)
			continue;
		last_time = record.time;
		prober->switched_at = record.time;
		bool blocks = record.context_switch.is_out && !record.context_switch.is_preempted;
		TRY(note_switch(prober,
				(struct switched_thread){ record.tid, record.pid, record.time,
							  .is_waiting = blocks }));
	}
	// The kernel reports a loss only with that CPU's next record, which may never come.
	if (least_room >= prober->options.largest_record)
		return NULL;
	TRY(queue_mark(prober, OBSERVED_LOSS_START, last_time));
	return queue_mark(prober, OBSERVED_LOSS_END, MAX(now(), last_time + 1));
}

static struct opa_error *observe_ring(void *context, struct opa_bytes bytes, size_t least_room)
{
	struct prober *prober = context;
	pthread_mutex_lock(&prober->lock);
	struct opa_error *error = scan_ring(prober, bytes, least_room);
	pthread_mutex_unlock(&prober->lock);
	return error;
}

static struct switched_thread *find_thread(const struct prober *prober, uint32_t tid)
{
	return intern_row(&prober->threads, intern_find(&prober->threads, &tid));
}

static bool is_still_needed(void *row, void *context)
{
	const struct switched_thread *thread = row;
	return thread->is_candidate || thread->time >= ((const struct prober *)context)->swept_at;
}

static void drop_stale_candidates(struct prober *prober)
{
	size_t kept = 0;
	for (size_t i = 0; i < prober->candidates.count; i++) {
		struct switched_thread *thread = find_thread(prober, prober->candidates.items[i]);
		thread->is_candidate = needs_probe(thread);
		if (thread->is_candidate)
			prober->candidates.items[kept++] = thread->tid;
	}
	prober->candidates.count = kept;
}

struct round {
	size_t count;
	uint64_t interval; ///< As in struct observation.
	struct switched_thread chosen[MOST_PROBES_IN_ROUND];
};

static void choose(struct prober *prober, struct round *ret)
{
	u32_vector *candidates = &prober->candidates;
	drop_stale_candidates(prober);
	uint64_t allowed = MIN(prober->allowance / TIME_FOR_EACH_PROBE, MOST_PROBES_IN_ROUND);
	ret->count = (size_t)MIN(allowed, candidates->count);
	ret->interval = prober->interval * candidates->count / MAX(ret->count, 1U);
	prober->allowance -= ret->count * TIME_FOR_EACH_PROBE;
	for (size_t i = 0; i < ret->count; i++) {
		uint32_t *tid =
			&candidates->items[(size_t)nrand48(prober->seed) % candidates->count];
		struct switched_thread *thread = find_thread(prober, *tid);
		if (has_waited_under(thread, BRIEF_WAIT))
			prober->allowance -= MIN(TIME_FOR_EACH_PROBE, prober->allowance);
		ret->chosen[i] = *thread;
		*thread =
			(struct switched_thread){ thread->tid, thread->pid, .time = thread->time };
		*tid = candidates->items[--candidates->count];
	}
}

/** Prepares the round at @p time. The rings have just been emptied. */
static struct opa_error *begin_round(struct prober *prober, uint64_t time, struct round *ret)
{
	uint64_t last = prober->emptied_at;
	prober->emptied_at = time;
	if (prober->allowance < MOST_PROBES_SAVED * TIME_FOR_EACH_PROBE)
		prober->allowance += MIN(time - last, MOST_PROBES_SAVED * TIME_FOR_EACH_PROBE);
	if (time - prober->swept_at > SWEEP_INTERVAL) {
		intern_filter(&prober->threads, is_still_needed, prober);
		prober->swept_at = time;
	}
	choose(prober, ret);
	bool is_late = time - last >= 2 * prober->interval + LONGEST_DELAY;
	if (ret->count)
		prober->switched_at = time;
	uint64_t quiet_time = time - MIN(prober->switched_at, time);
	prober->interval = MAX(prober->options.interval,
			       MIN(quiet_time / QUIET_TIME_BY_INTERVAL, LONGEST_RESTING_INTERVAL));
	if (!is_late)
		return NULL;
	TRY(queue_mark(prober, OBSERVED_PAUSE, last));
	return queue_mark(prober, OBSERVED_PAUSE, time);
}

static void report(struct prober *prober, struct finding *found)
{
	found->time = now();
	pthread_mutex_lock(&prober->lock);
	prober->error = prober->error ?: queue(prober, found);
	pthread_mutex_unlock(&prober->lock);
}

static void probe_stack(struct prober *prober, struct switched_thread thread, uint64_t interval)
{
	struct finding found = { .pid = thread.pid, .tid = thread.tid };
	if (!probe_user_stack(&prober->probe, found.tid, &found.observation))
		return;
	found.observation.interval = interval;
	report(prober, &found);
	if (found.observation.kind != OBSERVED_STACK || !prober->options.reads_kernel)
		return;
	// This is the slow part. A wait that ends meanwhile keeps the stack of the first finding.
	found.observation.kernel_stack = probe_kernel_stack(&prober->probe, found.tid);
	if (found.observation.kernel_stack.size)
		report(prober, &found);
}

static void probe_wait(struct prober *prober, struct switched_thread thread, uint64_t interval)
{
	probe_stack(prober, thread, interval);
	struct finding found = { .pid = thread.pid, .tid = thread.tid };
	found.observation = (struct observation){ OBSERVED_SUMS, .read_at = now() };
	found.observation.sums = probe_sums(found.tid);
	report(prober, &found);
}

/** Chance keeps the probes from falling into step with the program. */
static void sleep_for_about(struct prober *prober, uint64_t mean)
{
	uint64_t pause = mean / 2 + (uint64_t)nrand48(prober->seed) % mean;
	nanosleep(&(struct timespec){ .tv_nsec = (long)pause }, NULL);
}

/**
 * With the caches full, a second probe is several times quicker than the first. The pause lets a
 * thread that shares this CPU come to another wait.
 */
static void probe_brief_waits(struct prober *prober, const struct round *round)
{
	bool has_paused = false;
	for (size_t i = 0; i < round->count; i++) {
		if (!has_waited_under(&round->chosen[i], BRIEF_WAIT))
			continue;
		if (!has_paused)
			sleep_for_about(prober, BRIEF_WAIT);
		has_paused = true;
		probe_wait(prober, round->chosen[i], round->interval);
	}
}

static void run_round(struct prober *prober)
{
	uint64_t time = now();
	struct round round = { 0 };
	if (!rings_try_collect(prober->options.rings))
		return;
	pthread_mutex_lock(&prober->lock);
	if (!prober->error && prober->queued_bytes < MOST_QUEUED_BYTES)
		prober->error = begin_round(prober, time, &round);
	pthread_mutex_unlock(&prober->lock);

	for (size_t i = 0; i < round.count; i++)
		probe_wait(prober, round.chosen[i], round.interval);
	probe_brief_waits(prober, &round);
}

/**
 * A late round misses waits. From Linux 6.12 on, any thread gets a busy CPU sooner by asking for
 * less time at once. Only a privileged one gets the priority.
 */
static void ask_to_be_punctual(void)
{
	struct {
		uint32_t size, policy;
		uint64_t flags;
		uint32_t nice, priority;
		uint64_t runtime, deadline, period;
	} attributes = { 0 };
	// With slack, it would be woken just as a wait ends by another timer.
	prctl(PR_SET_TIMERSLACK, 1UL);
	if (syscall(SYS_sched_getattr, 0, &attributes, sizeof(attributes), 0) != 0)
		return;
	attributes.runtime = TIME_SLICE;
	syscall(SYS_sched_setattr, 0, &attributes, 0);
	setpriority(PRIO_PROCESS, 0, NICE_VALUE);
}

static void *run(void *context)
{
	struct prober *prober = context;
	ask_to_be_punctual();
	for (bool is_last = false; !is_last;) {
		sleep_for_about(prober, prober->interval);
		is_last = __atomic_load_n(&prober->must_stop, __ATOMIC_RELAXED);
		run_round(prober);
	}
	return NULL;
}

struct opa_error *prober_create(const struct prober_options *options, struct prober **ret)
{
	AUTO(prober_guard) struct prober *prober = NULL;
	TRY(ALLOCATE(prober, 1));
	pthread_mutex_init(&prober->lock, NULL);
	prober->options = *options;
	prober->options.interval = MIN(options->interval, LONGEST_DELAY);
	prober->probe.copies_stack = options->copies_stacks;
	prober->threads = INTERN_OF(struct switched_thread, tid);
	prober->allowance = MOST_PROBES_SAVED * TIME_FOR_EACH_PROBE;
	prober->interval = prober->options.interval;
	prober->emptied_at = now();
	prober->switched_at = prober->emptied_at;
	memcpy(prober->seed, &prober->emptied_at, sizeof(prober->seed));
	rings_observe(options->rings, observe_ring, prober);

	errno = pthread_create(&prober->thread, NULL, run, prober);
	if (errno)
		return error_system("cannot start a thread");
	prober->is_running = true;
	*ret = TAKE(prober);
	return NULL;
}

void prober_stop(struct prober *prober)
{
	__atomic_store_n(&prober->must_stop, true, __ATOMIC_RELAXED);
	if (prober->is_running)
		pthread_join(prober->thread, NULL);
	prober->is_running = false;
}

void prober_destroy(struct prober *prober)
{
	if (!prober)
		return;
	prober_stop(prober);
	rings_observe(prober->options.rings, NULL, NULL);
	for (size_t i = 0; i < prober->findings.count; i++)
		free(prober->findings.items[i]);
	free(prober->findings.items);
	free(prober->candidates.items);
	probe_deinit(&prober->probe);
	intern_deinit(&prober->threads);
	opa_error_destroy(prober->error);
	pthread_mutex_destroy(&prober->lock);
	free(prober);
}

struct opa_error *prober_add_thread(struct prober *prober, uint32_t pid, uint32_t tid)
{
	pthread_mutex_lock(&prober->lock);
	uint64_t time = intern_find(&prober->threads, &tid) ? find_thread(prober, tid)->time : 0;
	struct opa_error *error =
		note_switch(prober, (struct switched_thread){ tid, pid, time, .is_waiting = true });
	prober->allowance += TIME_FOR_EACH_PROBE;
	pthread_mutex_unlock(&prober->lock);
	return error;
}

struct opa_error *prober_take(struct prober *prober, finding_vector *findings)
{
	if (!__atomic_load_n(&prober->has_findings, __ATOMIC_ACQUIRE))
		return NULL;
	pthread_mutex_lock(&prober->lock);
	struct opa_error *error =
		TAKE(prober->error)
			?: vector_append(findings, prober->findings.items, prober->findings.count);
	if (!error) {
		prober->findings.count = 0;
		prober->queued_bytes = 0;
		__atomic_store_n(&prober->has_findings, false, __ATOMIC_RELAXED);
	}
	pthread_mutex_unlock(&prober->lock);
	return error;
}
