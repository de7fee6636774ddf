/* The events that mean the same on every CPU, under the names that recordings and imports share. */
#ifndef TRACK_EVENT_TYPES_H
#define TRACK_EVENT_TYPES_H

#include "format/model.h"

struct event_type {
	const char *name;
	const char *description;
	uint32_t perf_type;
	uint64_t perf_config;
};

/** The first is the default. Ends with one that has no name. */
extern const struct event_type event_types[];

/** These give NULL if there is none. */
const struct event_type *event_type_named(struct opa_bytes name);
const struct event_type *event_type_numbered(uint32_t perf_type, uint64_t perf_config);

/** Whether the event counts nanoseconds. */
bool event_type_is_clock(const struct event_type *type);

/** Sets the code, the names and the units of @p row. @p type need not be in the table. */
struct opa_error *event_type_describe(struct opa_profile *profile, const struct event_type *type,
				      struct opa_event *row);

#endif
