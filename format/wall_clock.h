/* The event that measures all of a thread's time, running or not, whoever recorded it. */
#ifndef FORMAT_WALL_CLOCK_H
#define FORMAT_WALL_CLOCK_H

#include "format/model.h"

#define WALL_CLOCK_NAME "wall-clock"
#define WALL_CLOCK_DESCRIPTION "Time running or waiting, in nanoseconds"

/** Placeholders for time whose stack was not recorded, and for time that spans lost records. */
#define WALL_CLOCK_NO_STACK "[no stack]"
#define WALL_CLOCK_LOST "[records lost]"

enum thread_state {
	THREAD_RUNNING,
	THREAD_BLOCKED,	  ///< It waits for something other than a CPU.
	THREAD_PREEMPTED, ///< It could run, but has no CPU.
	THREAD_STATE_COUNT,
};

/** What the event's samples refer to. Each weighs the nanoseconds that it stands for. */
struct wall_clock {
	opa_index event;
	opa_index labels[THREAD_STATE_COUNT]; ///< state=running, and so on.
};

/** Adds the event, at @p position among its run's events, and its labels. */
struct opa_error *wall_clock_add(struct opa_profile *profile, uint32_t position,
				 struct wall_clock *ret);

static inline bool is_wall_clock(const struct opa_profile *profile, const struct opa_event *event)
{
	return bytes_are(opa_text_get(profile, event->name), WALL_CLOCK_NAME);
}

/** Whether a sample's set of labels has that of @p state. */
bool wall_clock_has_state(const struct opa_profile *profile, opa_index labels,
			  enum thread_state state);

/** Whether a sample is a wait, which lasts from its time on for as long as it weighs. */
bool sample_is_wait(const struct opa_profile *profile, const struct opa_sample *sample);

#endif
