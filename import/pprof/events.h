/*
 * pprof's sample types as events, which hold two values at most: a count, and the weight that
 * follows it. The default type's event gets position 0, so that outputs show it first; an event's
 * code is the number of its first type, from 1, so that an export can restore their order.
 */
#ifndef IMPORT_PPROF_EVENTS_H
#define IMPORT_PPROF_EVENTS_H

#include "import/pprof/tables.h"

struct pprof_event {
	opa_index row;
	size_t first_value;
	bool has_count;
	bool has_weight;
};

typedef VECTOR(struct pprof_event) pprof_event_vector;

struct opa_error *pprof_add_events(struct pprof_tables *tables, pprof_event_vector *ret);

#endif
