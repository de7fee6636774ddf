#include "collect/source/thread_events.h"

#include "collect/source/running.h"
#include "common/input.h"
#include "track/clock.h"

#include <stdio.h>

/** An exit is reported before the thread leaves /proc. One that stays longer has lost its events.
 */
#define LONGEST_EXIT (NANOSECONDS_PER_SECOND / 10)

enum {
	/** A listing can skip a thread when another ends, so one is not enough. */
	CLEAN_LISTINGS = 2,
	/** On a busy machine, one try can outlast all patience. */
	LEAST_TRIES = 4,
	/** Lets the offspring of a new set run, and so report. */
	PAUSE_MICROSECONDS = 200,
};

struct thread_state {
	uint32_t tid;
	uint32_t set; ///< Whose samples count; 0 if none has been seen.
	bool is_covered;
	bool is_closed_to_us; ///< It is ending, or may not be sampled.
	bool may_be_cloning;  ///< Its next child may have begun before the set was whole.
	bool was_gone;
	uint32_t doubtful_child; ///< Kept because a fork may be reported twice.
	uint32_t pid;		 ///< These two are 0 unless its fork was seen.
	int64_t born_at;
	int64_t opened_at; ///< 0 unless the set was opened on this very thread.
	int64_t ended_at;
};

struct opened_set {
	uint32_t number;
	uint32_t tid;
	bool has_heirs; ///< It covers other threads than its own.
};

static struct thread_state *find_thread(const struct thread_events *self, uint32_t tid)
{
	uint32_t index = intern_find(&self->threads, &tid);
	return index ? intern_row(&self->threads, index) : NULL;
}

static struct opa_error *get_thread(struct thread_events *self, uint32_t tid,
				    struct thread_state **ret)
{
	return intern_get(&self->threads, &(struct thread_state){ .tid = tid }, ret);
}

/** Gives NULL if it has been closed. */
static struct opened_set *find_set(const struct thread_events *self, uint32_t number)
{
	uint32_t index = intern_find(&self->sets, &number);
	return index ? intern_row(&self->sets, index) : NULL;
}

static struct opa_error *note_opened(struct thread_events *self, struct thread_state opened)
{
	struct thread_state *thread;
	TRY(get_thread(self, opened.tid, &thread));
	opened.is_covered = opened.set;
	opened.is_closed_to_us = !opened.set;
	opened.opened_at = opened.set ? clock_now(CLOCK_MONOTONIC) : 0;
	*thread = opened;
	uint32_t index;
	return opened.set
		       ? intern_add(&self->sets,
				    &(struct opened_set){ opened.set, opened.tid, false }, &index)
		       : NULL;
}

struct opa_error *thread_events_init(struct thread_events *self)
{
	const struct target *target = self->family->target;
	self->threads = INTERN_OF(struct thread_state, tid);
	self->sets = INTERN_OF(struct opened_set, number);
	if (target->kind != TARGET_COMMAND)
		return NULL;
	struct thread_state command = { .tid = (uint32_t)target->pid };
	TRY(perf_events_open_on_thread(self->events, command.tid, PERF_START_AT_EXEC,
				       &command.set));
	TRY(perf_events_connect(self->events));
	self->is_settled = true;
	return note_opened(self, command);
}

void thread_events_deinit(struct thread_events *self)
{
	intern_deinit(&self->threads);
	intern_deinit(&self->sets);
}

static bool is_in_set(const struct open_event *event, const void *number)
{
	return event->set == *(const uint32_t *)number;
}

/** A clone never sleeps interruptibly, and nor does it stop. */
static struct opa_error *may_be_cloning(uint32_t pid, uint32_t tid, bool *ret)
{
	// Unlike /proc/TID/stat, this does not add up all the threads of the process.
	char file[32];
	snprintf(file, sizeof(file), "task/%u/stat", tid);
	AUTO_FREE char_vector stat = { 0 };
	TRY(running_read(pid, file, &stat));
	struct opa_bytes name, state = running_stat_field(bytes_in(&stat), 0, &name);
	*ret = !bytes_are(state, "S") && !bytes_are(state, "T");
	return NULL;
}

/** Consumes @p error. Only the start may fail, and not for a descendant that is another user's. */
static struct opa_error *do_without(struct thread_events *self, uint32_t pid,
				    struct opa_error *error)
{
	const struct member *member = family_find(self->family, pid);
	bool is_refusal = error->kind == OPA_ERROR_UNSUPPORTED;
	if ((!is_refusal && error->errnum != EMFILE) ||
	    (!self->has_started && (!is_refusal || member->is_root)))
		return error;
	opa_error_destroy(error);
	perf_events_close(self->events, is_in_set, &self->events->last_set);
	if (self->has_refusal)
		return NULL;
	self->has_refusal = true;
	struct caveat caveat = {
		.kind = "some-processes",
		.cure = is_refusal ? "record as root" : "raise ulimit -n",
	};
	return notices_caveat(self->events->opening.notices, caveat, "some %s",
			      is_refusal ? "processes could not be sampled, since they are another"
					   " user's or set-user-ID"
					 : "threads could not be sampled, for want of descriptors");
}

/** @p is_fleeting saves the time of asking whether the thread sleeps. */
static struct opa_error *open_set(struct thread_events *self, uint32_t pid, bool is_fleeting,
				  struct thread_state *thread)
{
	uint32_t set;
	TRY(perf_events_open_on_thread(self->events, thread->tid, PERF_START_NOW, &set));
	thread->may_be_cloning = is_fleeting;
	if (set && !is_fleeting)
		TRY(may_be_cloning(pid, thread->tid, &thread->may_be_cloning));
	if (set && thread->may_be_cloning)
		TRY(perf_events_add_witnesses(self->events, thread->tid, set));
	thread->set = set;
	return NULL;
}

/** Sets @p was_late if the thread had ended, or had by the time that its set was whole. */
static struct opa_error *cover(struct thread_events *self, uint32_t pid, uint32_t tid,
			       bool is_fleeting, bool *was_late)
{
	struct thread_state thread = { .tid = tid };
	struct opa_error *error = open_set(self, pid, is_fleeting, &thread);
	bool has_ended = !error && !thread.set;
	if (error)
		TRY(do_without(self, pid, error));
	*was_late |= has_ended && tid != pid;
	TRY(perf_events_connect(self->events));

	// The records of its birth and its exit still tell whether it ever had events.
	const struct thread_state *known = find_thread(self, tid);
	if (known && has_ended) {
		thread.pid = known->pid;
		thread.born_at = known->born_at;
		thread.ended_at = known->ended_at;
	}
	return note_opened(self, thread);
}

/** Where threads end before we reach them, the newest is tried straight from a fresh listing. */
static struct opa_error *chase(struct thread_events *self, uint32_t pid)
{
	AUTO_FREE u32_vector tids = { 0 };
	TRY(running_list(pid, &tids));
	if (!tids.count || find_thread(self, tids.items[tids.count - 1]))
		return NULL;
	return cover(self, pid, tids.items[tids.count - 1], true, &(bool){ false });
}

static bool needs_set(const struct thread_events *self, uint32_t tid, int64_t listed_at)
{
	const struct thread_state *thread = find_thread(self, tid);
	if (!thread)
		return true;
	if (thread->is_closed_to_us)
		return false;
	return !thread->is_covered ||
	       (thread->ended_at && thread->ended_at + LONGEST_EXIT < listed_at);
}

static bool is_useful(void *row, void *context)
{
	const struct opened_set *set = row;
	return set->has_heirs || running_exists(set->tid);
}

static bool is_forgotten(const struct open_event *event, const void *self)
{
	return event->set != CPU_SET_NUMBER && !find_set(self, event->set);
}

static bool is_witness(const struct open_event *event, const void *context)
{
	return event->role == EVENT_WITNESSES;
}

struct listed_thread {
	uint32_t pid;
	uint32_t tid;
};

typedef VECTOR(struct listed_thread) listing;

static struct opa_error *list_threads(const struct family *family, listing *ret)
{
	AUTO_FREE u32_vector tids = { 0 };
	for (uint32_t i = 1; i <= family->members.count; i++) {
		const struct member *member = family_member(family, i);
		if (member->is_gone || !family_records(family, member))
			continue;
		TRY(running_list(member->pid, &tids));
		for (size_t n = 0; n < tids.count; n++)
			TRY(vector_push(ret, (struct listed_thread){ member->pid, tids.items[n] }));
	}
	return NULL;
}

/** Opens a set on each listed thread that is not covered. Sets @p was_clean if there was none. */
static struct opa_error *cover_listed(struct thread_events *self, bool *was_clean)
{
	AUTO_FREE listing listed = { 0 };
	int64_t listed_at = clock_now(CLOCK_MONOTONIC);
	bool could_inherit = self->sets.count;
	TRY(list_threads(self->family, &listed));
	TRY(self->catch_up(self->context));

	*was_clean = true;
	bool was_late = false;
	for (size_t i = 0; i < listed.count; i++) {
		struct listed_thread thread = listed.items[i];
		if (needs_set(self, thread.tid, listed_at) &&
		    family_find(self->family, thread.pid)) {
			*was_clean = false;
			self->may_count_twice |= could_inherit;
			TRY(cover(self, thread.pid, thread.tid, false, &was_late));
		}
		if (was_late && (i + 1 == listed.count || listed.items[i + 1].pid != thread.pid)) {
			was_late = false;
			TRY(chase(self, thread.pid));
		}
	}
	return NULL;
}

/** What is left of such a set is at best part of one, and would only pile up. */
static struct opa_error *close_useless_sets(struct thread_events *self)
{
	TRY(self->catch_up(self->context));
	intern_filter(&self->sets, is_useful, NULL);
	perf_events_close(self->events, is_forgotten, self);
	return NULL;
}

static struct opa_error *warn_of_misses(struct thread_events *self)
{
	if (self->has_warned)
		return NULL;
	self->has_warned = true;
	struct caveat caveat = {
		.kind = "some-threads",
		.cure = "start the program under operf, or sample the whole system with -s",
	};
	return notices_caveat(self->events->opening.notices, caveat,
			      "some threads started and ended too fast to be given events");
}

static struct opa_error *give_up(struct thread_events *self)
{
	// The first time, the caller may have another way.
	bool warns = self->has_failed;
	self->has_failed = true;
	return warns ? warn_of_misses(self) : NULL;
}

struct opa_error *thread_events_settle(struct thread_events *self, int64_t patience)
{
	int64_t deadline = clock_now(CLOCK_MONOTONIC) + patience;
	for (int clean_listings = 0, tries = 1; clean_listings < CLEAN_LISTINGS;) {
		bool was_clean;
		self->is_settled = true;
		TRY(cover_listed(self, &was_clean));
		if (was_clean && !clean_listings) {
			// A process that forked before it had events has children without any.
			TRY(family_search(self->family));
		} else if (!was_clean) {
			self->is_settled = false;
			if (tries++ >= LEAST_TRIES && clock_now(CLOCK_MONOTONIC) >= deadline)
				return give_up(self);
			usleep(PAUSE_MICROSECONDS);
			TRY(close_useless_sets(self));
		}
		clean_listings = was_clean ? clean_listings + 1 : 0;
	}
	self->has_failed = false;
	if (self->is_settled)
		perf_events_close(self->events, is_witness, NULL);
	return NULL;
}

static struct opa_error *on_witness(struct thread_events *self, const struct open_event *event,
				    uint32_t tid)
{
	struct opened_set *set = find_set(self, event->set);
	struct thread_state *thread;
	if (!set || set->tid == tid)
		return NULL;
	TRY(get_thread(self, tid, &thread));
	if (thread->is_covered)
		return NULL;
	thread->is_covered = true;
	thread->set = set->number;
	set->has_heirs = true;
	return NULL;
}

static struct opa_error *on_fork(struct thread_events *self, const struct record *record)
{
	struct thread_state *parent, *child;
	TRY(get_thread(self, record->parent.tid, &parent));
	bool is_early = (int64_t)record->time <= parent->opened_at;
	if (parent->may_be_cloning && !is_early) {
		parent->may_be_cloning = false;
		parent->doubtful_child = record->tid;
	}
	struct opened_set *set = find_set(self, parent->set);
	struct thread_state born = {
		.tid = record->tid,
		.set = parent->set,
		.pid = record->pid,
		.born_at = (int64_t)record->time,
		.is_covered = set && parent->is_covered && !is_early &&
			      parent->doubtful_child != record->tid,
	};
	// After a loss, a parent that is not known to be covered most likely is.
	bool is_doubtful = !born.is_covered && (parent->is_covered || !self->has_losses);

	TRY(get_thread(self, record->tid, &child));
	if (child->opened_at && !child->ended_at)
		return NULL;
	*child = born;
	if (set && born.is_covered)
		set->has_heirs = true;
	self->is_settled &= !is_doubtful;
	return NULL;
}

static struct opa_error *on_sample(struct thread_events *self, const struct open_event *event,
				   uint32_t tid, bool *is_wanted)
{
	struct thread_state *thread;
	TRY(get_thread(self, tid, &thread));
	if (thread->set != event->set && !find_set(self, thread->set))
		thread->set = event->set;
	*is_wanted = thread->set == event->set;
	return NULL;
}

struct opa_error *thread_events_observe(struct thread_events *self, const struct open_event *event,
					const struct record *record, bool *is_wanted)
{
	*is_wanted = event->role != EVENT_WITNESSES || record->kind == RECORD_LOSS;
	self->has_losses |= record->kind == RECORD_LOSS && record->loss.kind == OPA_LOSS_RECORDS;
	if (record->kind == RECORD_SAMPLE)
		return on_sample(self, event, record->tid, is_wanted);
	// These two are written by the thread itself. Another may rename it.
	if (event->role == EVENT_WITNESSES && record->kind == RECORD_FORK)
		TRY(on_witness(self, event, record->parent.tid));
	if (event->role == EVENT_WITNESSES && record->kind == RECORD_EXIT)
		TRY(on_witness(self, event, record->tid));
	if (record->kind == RECORD_FORK)
		return on_fork(self, record);

	struct thread_state *thread = find_thread(self, record->tid);
	if (thread && record->kind == RECORD_EXIT)
		thread->ended_at = (int64_t)record->time;
	// Another thread of the process has called exec, and taken over the id of the first.
	if (thread && record->kind == RECORD_NAME && thread->ended_at &&
	    (record->name.by_exec || record->name.maybe_exec)) {
		*thread = (struct thread_state){ .tid = thread->tid, .is_covered = true };
		self->has_lost_ids = true;
	}
	return NULL;
}

struct opa_error *thread_events_check_exits(struct thread_events *self, int64_t since)
{
	if (self->has_losses || self->has_lost_ids)
		return NULL;
	for (uint32_t i = 1; i <= self->threads.count; i++) {
		const struct thread_state *thread = intern_row(&self->threads, i);
		const struct member *member = family_find(self->family, thread->pid);
		if (member && member->is_gone && family_records(self->family, member) &&
		    thread->born_at >= since && !thread->ended_at)
			return warn_of_misses(self);
	}
	return NULL;
}

void thread_events_close(struct thread_events *self)
{
	intern_clear(&self->sets);
	intern_clear(&self->threads);
	perf_events_close(self->events, is_forgotten, self);
	self->is_settled = false;
}

static bool stays(void *row, void *context)
{
	struct thread_state *thread = row;
	bool was_gone = thread->was_gone;
	thread->was_gone =
		(thread->ended_at || !thread->is_covered) && !running_exists(thread->tid);
	return !was_gone || !thread->was_gone;
}

void thread_events_sweep(struct thread_events *self)
{
	intern_filter(&self->threads, stays, NULL);
}

uint32_t thread_events_count(const struct thread_events *self)
{
	uint32_t count = 0;
	for (uint32_t i = 1; i <= self->threads.count; i++)
		count += !((const struct thread_state *)intern_row(&self->threads, i))->ended_at;
	return count;
}
