#include "collect/waits/thread_time.h"

#include <sys/param.h>

/** Time that a sample, or a probe, has not explained by now is written without. */
#define PATIENCE ((uint64_t)NANOSECONDS_PER_SECOND / 2)
#define PATIENCE_WITH_PROBES (3 * (uint64_t)NANOSECONDS_PER_SECOND)

enum {
	/** Each CPU has its own clock for a thread, so samples can be more than a period apart. */
	MOST_PERIODS_BETWEEN_SAMPLES = 4
};

static struct opa_error *write_time(const struct thread_time *thread, struct time_samples *out,
				    struct time_sample sample)
{
	sample.pid = thread->pid;
	sample.tid = thread->tid;
	sample.cpu_plus_1 = thread->cpu_plus_1;
	sample.time = sample.time ?: thread->since;
	return time_samples_add(out, &sample);
}

struct wait_output {
	const struct thread_time *thread;
	struct time_samples *out;
};

static struct opa_error *write_wait(void *context, const struct wait *wait, enum thread_state state,
				    uint64_t weight)
{
	const struct wait_output *output = context;
	struct time_sample sample = { .weight = weight, .state = state };
	if (wait) {
		sample.time = wait->time;
		sample.stack = wait->stack;
	} else {
		sample.gap = output->thread->is_refused ? GAP_REFUSED : GAP_NOT_PROBED;
	}
	return write_time(output->thread, output->out, sample);
}

static struct opa_error *count_until(struct thread_time *thread, struct time_samples *out,
				     uint64_t time)
{
	uint64_t duration = time - MIN(thread->since, time);
	if (thread->phase == PHASE_UNKNOWN || thread->phase == PHASE_ENDED)
		return NULL;
	if (thread->phase == PHASE_LOST) {
		TRY(write_time(thread, out,
			       (struct time_sample){ .weight = duration,
						     .state = thread->state,
						     .gap = GAP_LOST }));
	} else if (thread->state == THREAD_RUNNING) {
		thread->since_sample.running += duration;
		thread->explained.running += duration;
	} else if (thread->state == THREAD_PREEMPTED) {
		thread->since_sample.preempted += duration;
		thread->explained.preempted += duration;
	} else {
		if (!thread->wait.unwritten)
			thread->wait.time = thread->since;
		thread->wait.length += duration;
		thread->wait.unwritten += duration;
	}
	thread->since += duration;
	return NULL;
}

struct opa_error *thread_time_enter(struct thread_time *thread, struct time_samples *out,
				    uint64_t time, enum thread_state state)
{
	TRY(count_until(thread, out, time));
	// A thread with two sets of events reports each switch twice.
	if (state != thread->state) {
		TRY(wait_pool_add(&thread->waits, &thread->wait));
		thread->wait = (struct wait){ 0 };
	}
	thread->state = state;
	thread->phase = PHASE_KNOWN;
	return NULL;
}

/** Gives up on all but @p most of the running time, and on as large a part of the preemption. */
static void keep_at_most(struct thread_time *thread, uint64_t most)
{
	struct awake_time *busy = &thread->since_sample;
	if (busy->running <= most)
		return;
	uint64_t kept = (uint64_t)((double)most / (double)busy->running * (double)busy->preempted);
	thread->unsampled.running += busy->running - most;
	thread->unsampled.preempted += busy->preempted - kept;
	*busy = (struct awake_time){ most, kept };
	thread->last_stack = 0;
}

/** Writes it with the last sample's stack, or else with @p gap, and empties it. */
static struct opa_error *write_busy(struct thread_time *thread, struct time_samples *out,
				    struct awake_time *busy, enum time_gap gap)
{
	struct time_sample sample = { .gap = gap, .stack = thread->last_stack };
	sample.state = THREAD_RUNNING;
	sample.weight = busy->running;
	TRY(write_time(thread, out, sample));
	sample.state = THREAD_PREEMPTED;
	sample.weight = busy->preempted;
	*busy = (struct awake_time){ 0 };
	return write_time(thread, out, sample);
}

struct opa_error *thread_time_sample(struct thread_time *thread, struct time_samples *out,
				     opa_index stack, uint64_t period)
{
	// A sample says nothing of the time when the clock did not tick, such as in the kernel.
	keep_at_most(thread, MOST_PERIODS_BETWEEN_SAMPLES * period);
	struct awake_time share = { MIN(thread->since_sample.running, period),
				    thread->since_sample.preempted };
	thread->since_sample.running -= share.running;
	thread->since_sample.preempted = 0;
	thread->last_stack = stack;
	return write_busy(thread, out, &share, GAP_NONE);
}

/** Gives the growth of a sum that no record explains, and starts again from @p now. */
static uint64_t take_excess(uint64_t *sum, uint64_t *explained, uint64_t now)
{
	uint64_t excess = *sum ? now - MIN(*sum + *explained, now) : 0;
	*sum = now;
	*explained = 0;
	return excess;
}

void thread_time_note_sums(struct thread_time *thread, struct awake_time sums, bool was_blocked)
{
	if (!sums.running)
		return;
	struct awake_time excess = { 0 };
	excess.preempted =
		take_excess(&thread->sums.preempted, &thread->explained.preempted, sums.preempted);
	if (was_blocked)
		excess.running = take_excess(&thread->sums.running, &thread->explained.running,
					     sums.running);
	wait_pool_divide(&thread->waits, excess);
}

static struct opa_error *write_waits(struct thread_time *thread, struct time_samples *out,
				     uint64_t most_held)
{
	bool had_undivided = thread->waits.undivided_time;
	TRY(wait_pool_drain(&thread->waits, most_held, write_wait,
			    &(struct wait_output){ thread, out }));
	// The next probe could not tell these waits' part of the kernel's sums from that of later
	// ones.
	if (had_undivided && !thread->waits.undivided_time)
		thread->sums = (struct awake_time){ 0 };
	return NULL;
}

struct opa_error *thread_time_write(struct thread_time *thread, struct time_samples *out,
				    uint64_t time, uint64_t period)
{
	TRY(count_until(thread, out, time));
	TRY(write_waits(thread, out, thread->sums.preempted ? PATIENCE : 0));
	struct wait *wait = &thread->wait;
	if (wait->interval || thread->is_refused || wait->length > PATIENCE_WITH_PROBES) {
		TRY(write_wait(&(struct wait_output){ thread, out }, wait->interval ? wait : NULL,
			       THREAD_BLOCKED, wait->unwritten));
		wait->unwritten = 0;
	}

	keep_at_most(thread, MOST_PERIODS_BETWEEN_SAMPLES * period);
	if (thread->since_sample.preempted > PATIENCE) {
		struct awake_time starved = { .preempted = thread->since_sample.preempted };
		thread->since_sample.preempted = 0;
		TRY(write_busy(thread, out, &starved,
			       thread->last_stack ? GAP_NONE : GAP_NOT_SAMPLED));
	}
	return write_busy(thread, out, &thread->unsampled, GAP_NOT_SAMPLED);
}

struct opa_error *thread_time_close(struct thread_time *thread, struct time_samples *out,
				    uint64_t time, enum thread_phase phase)
{
	TRY(count_until(thread, out, time));
	TRY(wait_pool_add(&thread->waits, &thread->wait));
	TRY(write_waits(thread, out, 0));
	thread->unsampled.running += thread->since_sample.running;
	thread->unsampled.preempted += thread->since_sample.preempted;
	TRY(write_busy(thread, out, &thread->unsampled, GAP_NOT_SAMPLED));
	*thread = (struct thread_time){
		.tid = thread->tid,
		.pid = thread->pid,
		.phase = phase,
		.state = thread->state,
		.since = MAX(thread->since, time),
	};
	return NULL;
}
