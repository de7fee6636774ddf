/* The events that can be sampled, and how users name them. */
#ifndef COLLECT_SOURCE_EVENTS_H
#define COLLECT_SOURCE_EVENTS_H

#include "collect/track/event_types.h"
#include "common/vector.h"

#include <stdio.h>

struct event_request {
	const struct event_type *type;
	uint64_t period;    ///< 0 to sample at a frequency.
	uint64_t frequency; ///< 0 to sample at a period.
	unsigned excluded;  ///< Bits of enum opa_mode.
	bool is_default;    ///< May be replaced by cpu-clock.
};

typedef VECTOR(struct event_request) event_vector;

/** Appends a comma-separated list of NAME[:count[:mask[:kernel[:user]]]], NAME:u or NAME:k. */
struct opa_error *events_parse(const char *list, event_vector *events);

/** Adds the default event if there is none, and gives @p frequency to those without a period. */
struct opa_error *events_complete(event_vector *events, uint64_t frequency);

/** Whether the event counts nanoseconds. */
bool event_is_clock(const struct event_request *event);

/** The weight of every sample, or 0 if the kernel varies it to hold a frequency. */
uint64_t event_fixed_period(const struct event_request *event);

struct opa_error *event_add_row(struct opa_profile *profile, const struct event_request *event,
				uint32_t position, opa_index *ret);

void events_print_help(FILE *out);

#endif
