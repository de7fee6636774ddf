/*
 * Gives every thread of a family exactly one whole set of events.
 *
 * A new thread inherits the events that its parent has early in the clone, but it appears in /proc,
 * and is reported, only at the end. A set takes one call for each CPU to open. So a thread that was
 * being cloned meanwhile has part of the set or none, and passes that on to all its offspring. No
 * listing shows this, and those threads may each be gone before events can be opened on them.
 *
 * A thread therefore counts as covered only if that is proven, in one of three ways:
 *  - a set was opened on it;
 *  - a covered thread forked it, and cannot have been cloning it when its own set was opened;
 *  - it has reported through a witness, an event that was opened after a whole set.
 * Sets are opened on the others until there are none. Where that gives a thread two, the samples
 * of one are dropped.
 */
#ifndef COLLECT_SOURCE_THREAD_EVENTS_H
#define COLLECT_SOURCE_THREAD_EVENTS_H

#include "collect/source/family.h"
#include "collect/source/perf_events.h"

struct thread_events {
	struct perf_events *events;
	struct family *family;
	/** Passes every record written so far to thread_events_observe(). */
	struct opa_error *(*catch_up)(void *context);
	void *context;

	struct intern threads;
	struct intern sets;
	bool is_settled;      ///< Every thread is covered, as far as is known.
	bool may_count_twice; ///< Some thread may have two sets.
	bool has_started;     ///< From then on, a thread that refuses events is no failure.
	bool has_refusal;
	bool has_losses;
	bool has_lost_ids; ///< By an exec, after which no exit is reported for the old id.
	bool has_failed;   ///< To settle, at the last try.
	bool has_warned;   ///< That threads were missed.
};

/** Set the first four members and zero the rest before. Opens the events of a command. */
struct opa_error *thread_events_init(struct thread_events *self);
void thread_events_deinit(struct thread_events *self);

/** Works towards is_settled for about @p patience nanoseconds at most. */
struct opa_error *thread_events_settle(struct thread_events *self, int64_t patience);

/** Follows a record of a thread's event. Sets @p is_wanted to false if it is a duplicate. */
struct opa_error *thread_events_observe(struct thread_events *self, const struct open_event *event,
					const struct record *record, bool *is_wanted);

/**
 * A process that has gone takes its CPU time with it, so no comparison shows what was missed at
 * its end. Raises a caveat if one of its threads, born @p since, reported no exit and so had no
 * events. Call it after measuring the family and then catching up.
 */
struct opa_error *thread_events_check_exits(struct thread_events *self, int64_t since);

/** Closes every set. The next call to settle opens new ones. */
void thread_events_close(struct thread_events *self);

/** Forgets the threads that had gone at the last sweep. Call it just after catching up. */
void thread_events_sweep(struct thread_events *self);

/** How many threads have not ended. */
uint32_t thread_events_count(const struct thread_events *self);

#endif
