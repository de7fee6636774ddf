/* The events that are particular to a CPU model, from libpfm4. Without it, there are none. */
#ifndef COLLECT_SOURCE_NATIVE_EVENTS_H
#define COLLECT_SOURCE_NATIVE_EVENTS_H

#include "collect/source/events.h"

/** The variable by which libpfm4 is told to take the CPU for another model. */
#define FORCED_MODEL_VARIABLE "LIBPFM_FORCE_PMU"

struct native_model {
	const char *name;
	const char *description;
	int counters;
};

/** This CPU's model, or the forced one. Returns false if it is not known. */
bool native_model(struct native_model *ret);

/** Strings are libpfm4's, and last for ever. */
struct native_event {
	const char *name; ///< NULL before the first.
	const char *description;
	uint64_t code;
	int index;
	int model;
};

/** Moves a zeroed @p event through this CPU's. Returns false after the last. */
bool native_next_event(struct native_event *event);

struct native_mask {
	const char *name;
	const char *description;
	uint64_t code;
	bool is_default;
	int next;
};

/** Likewise, through the unit masks of an event. */
bool native_next_mask(const struct native_event *event, struct native_mask *mask);

/** Fills in the type of an event of which only the name, and perhaps the mask, is set. */
struct opa_error *native_encode(struct event_request *event, bool *found);

#endif
