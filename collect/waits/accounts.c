#include "collect/waits/accounts.h"

#include "collect/source/running.h"
#include "collect/waits/probed_stacks.h"
#include "collect/waits/thread_time.h"

#include <sys/param.h>

/** A thread is switched for a little longer after its exit has been reported. */
#define LONGEST_EXIT ((uint64_t)NANOSECONDS_PER_SECOND)
/** What such a probe has read of the time on run queues is as good as current. */
#define QUICK_PROBE ((uint64_t)NANOSECONDS_PER_SECOND / 10000)

struct time_accounts {
	uint32_t place; ///< Of wall-clock, among the events.
	uint64_t period;
	bool sees_strangers; ///< There are records of tasks outside the target, but no switches.
	struct time_samples out;
	struct probed_stacks stacks;
	struct intern threads;
	uint64_t time; ///< Every record up to this has been taken.
	uint32_t open_losses;
};

struct opa_error *time_accounts_create(const struct sampling *sampling, struct tracker *tracker,
				       struct live_kernel *kernel, struct time_accounts **ret)
{
	const struct event_request *request = events_find_wall_clock(&sampling->events);
	*ret = NULL;
	if (!request)
		return NULL;
	TRY(ALLOCATE(*ret, 1));
	**ret = (struct time_accounts){
		.place = (uint32_t)(request - sampling->events.requests.items),
		.period = event_fixed_period(request),
		.sees_strangers = sampling->target.cgroup,
		.out.tracker = tracker,
		.stacks = probed_stacks_of(tracker, kernel, sampling->stack_method != 0),
		.threads = INTERN_OF(struct thread_time, tid),
	};
	return NULL;
}

static struct thread_time *thread_at(const struct time_accounts *accounts, uint32_t index)
{
	return intern_row(&accounts->threads, index);
}

void time_accounts_destroy(struct time_accounts *accounts)
{
	if (!accounts)
		return;
	for (uint32_t i = 1; i <= accounts->threads.count; i++)
		wait_pool_deinit(&thread_at(accounts, i)->waits);
	intern_deinit(&accounts->threads);
	probed_stacks_deinit(&accounts->stacks);
	free(accounts);
}

struct opa_error *time_accounts_move(struct time_accounts *accounts, struct opa_profile *profile,
				     opa_index run)
{
	if (!accounts)
		return NULL;
	// The pools have just been drained, so only these stacks are still needed.
	for (uint32_t i = 1; i <= accounts->threads.count; i++) {
		struct thread_time *thread = thread_at(accounts, i);
		opa_index *stacks[] = { &thread->wait.stack, &thread->last_stack };
		for (size_t n = 0; n < ARRAY_SIZE(stacks); n++)
			if (*stacks[n])
				TRY(opa_copy(profile, accounts->out.profile, OPA_STACKS, *stacks[n],
					     stacks[n]));
	}
	accounts->out.profile = profile;
	accounts->out.run = run;
	return wall_clock_add(profile, accounts->place, &accounts->out.rows);
}

/** Gives NULL if the thread has no account, or has ended. */
static struct thread_time *find_living(const struct time_accounts *accounts, uint32_t tid)
{
	uint32_t index = intern_find(&accounts->threads, &tid);
	return index && thread_at(accounts, index)->phase != PHASE_ENDED
		       ? thread_at(accounts, index)
		       : NULL;
}

static enum thread_phase first_phase(const struct time_accounts *accounts)
{
	return accounts->open_losses ? PHASE_LOST : PHASE_UNKNOWN;
}

/** Finds the account of a record's thread, or opens one at the record's time. */
static struct opa_error *get_thread(struct time_accounts *accounts, const struct record *record,
				    struct thread_time **ret)
{
	struct thread_time opened = {
		.tid = record->tid,
		.pid = record->pid,
		.phase = first_phase(accounts),
		.state = THREAD_BLOCKED,
		.since = record->time,
	};
	return intern_get(&accounts->threads, &opened, ret);
}

/** Ends the account that a record's thread id has had, if any, and opens another. */
static struct opa_error *reopen(struct time_accounts *accounts, const struct record *record,
				enum thread_state state)
{
	struct thread_time *thread;
	TRY(get_thread(accounts, record, &thread));
	TRY(thread_time_close(thread, &accounts->out, thread->since,
			      accounts->open_losses ? PHASE_LOST : PHASE_KNOWN));
	thread->pid = record->pid;
	thread->since = record->time;
	thread->state = state;
	return NULL;
}

/** Follows a record that shows whether its thread @p was_running until then. */
static struct opa_error *enter(struct time_accounts *accounts, struct thread_time *thread,
			       const struct record *record, bool was_running,
			       enum thread_state state)
{
	if (thread->phase == PHASE_ENDED || thread->phase == PHASE_LOST)
		return NULL;
	if (thread->phase != PHASE_KNOWN && was_running)
		thread->state = THREAD_RUNNING;
	else if (thread->phase == PHASE_UNKNOWN)
		thread->state = THREAD_BLOCKED;
	thread->phase = PHASE_KNOWN;
	thread->cpu_plus_1 = record->cpu_plus_1;
	return thread_time_enter(thread, &accounts->out, record->time, state);
}

static struct opa_error *on_switch(struct time_accounts *accounts, const struct record *record)
{
	struct thread_time *thread;
	TRY(get_thread(accounts, record, &thread));
	if (!record->context_switch.is_out)
		return enter(accounts, thread, record, false, THREAD_RUNNING);
	return enter(accounts, thread, record, true,
		     record->context_switch.is_preempted ? THREAD_PREEMPTED : THREAD_BLOCKED);
}

static struct opa_error *on_sample(struct time_accounts *accounts, const struct record *record)
{
	struct thread_time *thread;
	TRY(get_thread(accounts, record, &thread));
	TRY(enter(accounts, thread, record, true, THREAD_RUNNING));
	if (thread->phase != PHASE_KNOWN)
		return NULL;
	opa_index stack;
	TRY(tracker_add_stack(accounts->out.tracker, record, accounts->out.rows.event, &stack));
	return thread_time_sample(thread, &accounts->out, stack, accounts->period);
}

static struct opa_error *on_exit_record(struct time_accounts *accounts, const struct record *record)
{
	struct thread_time *thread;
	TRY(get_thread(accounts, record, &thread));
	TRY(enter(accounts, thread, record, true, THREAD_RUNNING));
	return thread_time_close(thread, &accounts->out, record->time, PHASE_ENDED);
}

/** The thread that called exec has taken the first one's id, and its own is not seen again. */
static struct opa_error *take_over_process(struct time_accounts *accounts,
					   const struct record *record)
{
	bool has_heir = false;
	for (uint32_t i = 1; i <= accounts->threads.count; i++) {
		struct thread_time *thread = thread_at(accounts, i);
		if (thread->pid != record->pid || thread->phase == PHASE_ENDED)
			continue;
		has_heir = true;
		TRY(thread_time_close(thread, &accounts->out, record->time, PHASE_ENDED));
	}
	return has_heir ? reopen(accounts, record, THREAD_RUNNING) : NULL;
}

static struct opa_error *on_name(struct time_accounts *accounts, const struct record *record)
{
	struct thread_time *thread = find_living(accounts, record->tid);
	// The time so far belongs to the old name.
	if (thread && record->name.by_exec) {
		TRY(enter(accounts, thread, record, true, THREAD_RUNNING));
		return thread_time_close(thread, &accounts->out, record->time, thread->phase);
	}
	if (thread)
		return thread_time_write(thread, &accounts->out, record->time, accounts->period);
	if (!record->name.by_exec)
		return NULL;
	if (intern_find(&accounts->threads, &record->tid))
		return take_over_process(accounts, record);
	return accounts->sees_strangers ? NULL : reopen(accounts, record, THREAD_RUNNING);
}

/** When its current wait began, if it is blocked. */
static uint64_t start_of_wait(const struct thread_time *thread)
{
	return thread->since - thread->wait.length;
}

static void on_sums(struct thread_time *thread, const struct record *record)
{
	const struct observation *seen = record->observation;
	bool is_unswitched = start_of_wait(thread) <= seen->read_at;
	if (is_unswitched || record->time - seen->read_at < QUICK_PROBE)
		thread_time_note_sums(thread, seen->sums,
				      thread->state == THREAD_BLOCKED && is_unswitched);
}

static struct opa_error *on_probe(struct time_accounts *accounts, const struct record *record)
{
	const struct observation *seen = record->observation;
	struct thread_time *thread = find_living(accounts, record->tid);
	if (!thread || thread->phase == PHASE_LOST)
		return NULL;
	if (seen->kind == OBSERVED_SUMS) {
		on_sums(thread, record);
		return NULL;
	}
	// No wait that may not be read is to share the stack of one that could.
	bool is_refused = seen->kind == OBSERVED_REFUSAL;
	if (is_refused != thread->is_refused)
		TRY(thread_time_write(thread, &accounts->out, thread->since, accounts->period));
	thread->is_refused = is_refused;
	if (is_refused)
		return NULL;

	// With no switch since a loss or the listing, it has been in this wait all along.
	if (thread->phase != PHASE_KNOWN) {
		thread->phase = PHASE_ASSUMED;
		thread->state = THREAD_BLOCKED;
	}
	if (thread->state != THREAD_BLOCKED || start_of_wait(thread) > seen->read_at)
		return NULL;
	bool with_kernel = seen->kernel_stack.size;
	// A probe that was meant for the wait before may have found the user's part already.
	if (!with_kernel && (!seen->program_counter || thread->wait.interval))
		return NULL;
	thread->wait.interval = seen->interval;
	return probed_stacks_add(&accounts->stacks, record, with_kernel, accounts->out.rows.event,
				 &thread->wait.stack);
}

static struct opa_error *on_presence(struct time_accounts *accounts, const struct record *record)
{
	struct thread_time *thread;
	TRY(get_thread(accounts, record, &thread));
	if (thread->phase == PHASE_UNKNOWN) {
		thread->phase = PHASE_ASSUMED;
		thread->state =
			record->observation->is_runnable ? THREAD_PREEMPTED : THREAD_BLOCKED;
	}
	return NULL;
}

static struct opa_error *write_all(struct time_accounts *accounts)
{
	for (uint32_t i = 1; i <= accounts->threads.count; i++)
		TRY(thread_time_write(thread_at(accounts, i), &accounts->out, accounts->time,
				      accounts->period));
	return NULL;
}

static struct opa_error *close_all(struct time_accounts *accounts, enum thread_phase phase)
{
	for (uint32_t i = 1; i <= accounts->threads.count; i++) {
		struct thread_time *thread = thread_at(accounts, i);
		// It has not been heard of since the last loss, so that goes on for it.
		if (thread->phase == PHASE_UNKNOWN && phase == PHASE_LOST)
			thread->phase = running_exists(thread->tid) ? PHASE_LOST : PHASE_ENDED;
		else if (thread->phase != PHASE_ENDED)
			TRY(thread_time_close(thread, &accounts->out, accounts->time, phase));
	}
	return NULL;
}

static struct opa_error *on_observation(struct time_accounts *accounts, const struct record *record)
{
	struct thread_time *thread = find_living(accounts, record->tid);
	switch (record->observation->kind) {
	case OBSERVED_STACK:
	case OBSERVED_REFUSAL:
	case OBSERVED_SUMS:
		return on_probe(accounts, record);
	case OBSERVED_PRESENT:
		return on_presence(accounts, record);
	case OBSERVED_ABSENT:
		return thread ? thread_time_close(thread, &accounts->out, record->time, PHASE_ENDED)
			      : NULL;
	case OBSERVED_PAUSE:
		return write_all(accounts);
	case OBSERVED_LOSS_START:
		return accounts->open_losses++ ? NULL : close_all(accounts, PHASE_LOST);
	case OBSERVED_LOSS_END:
		return --accounts->open_losses ? NULL : close_all(accounts, PHASE_UNKNOWN);
	case OBSERVED_PROGRESS:
		break;
	}
	return NULL;
}

struct opa_error *time_accounts_take(struct time_accounts *accounts, const struct record *record,
				     size_t event, bool *is_taken)
{
	*is_taken = false;
	if (!accounts)
		return NULL;
	bool is_own = event == accounts->place &&
		      (record->kind == RECORD_SAMPLE || record->kind == RECORD_UNSAMPLED);
	*is_taken = is_own || record->kind == RECORD_SWITCH || record->kind == RECORD_OBSERVATION;
	if (record->kind == RECORD_SWITCH || record->kind == RECORD_SAMPLE ||
	    observation_concerns_all(record))
		accounts->time = MAX(accounts->time, record->time);
	if (record->kind == RECORD_OBSERVATION)
		return on_observation(accounts, record);
	// The idle task is no thread.
	if (!record->tid || record->tid == RECORD_NO_ID || !record->time)
		return NULL;
	switch (record->kind) {
	case RECORD_SWITCH:
		return on_switch(accounts, record);
	case RECORD_SAMPLE:
		return is_own ? on_sample(accounts, record) : NULL;
	case RECORD_FORK:
		return !accounts->sees_strangers || find_living(accounts, record->parent.tid)
			       ? reopen(accounts, record, THREAD_PREEMPTED)
			       : NULL;
	case RECORD_EXIT:
		return on_exit_record(accounts, record);
	case RECORD_NAME:
		return on_name(accounts, record);
	default:
		return NULL;
	}
}

static bool is_remembered(void *row, void *context)
{
	const struct thread_time *thread = row;
	const struct time_accounts *accounts = context;
	if (thread->phase != PHASE_ENDED && thread->phase != PHASE_UNKNOWN)
		return true;
	return thread->since + LONGEST_EXIT > accounts->time ||
	       (thread->phase == PHASE_UNKNOWN && running_exists(thread->tid));
}

struct opa_error *time_accounts_write(struct time_accounts *accounts)
{
	if (!accounts)
		return NULL;
	TRY(write_all(accounts));
	intern_filter(&accounts->threads, is_remembered, accounts);
	return time_samples_store_caveats(&accounts->out);
}

struct opa_error *time_accounts_finish(struct time_accounts *accounts, struct notices *notices)
{
	if (!accounts)
		return NULL;
	TRY(close_all(accounts, PHASE_ENDED));
	return time_samples_warn(&accounts->out, notices);
}
