/* Leaving arcs and bins out of a profile, and events that were chosen after it was read. */
#ifndef INPUT_TABLE_FILTER_H
#define INPUT_TABLE_FILTER_H

#include "input/selection_record.h"

/** Tells whether to keep a measurement. An arc's image is its caller's; @p callee is a bin's own.
 */
typedef struct opa_error *measurement_judge(void *context, const struct measurement *measurement,
					    opa_index callee, bool *ret);

/** Removes the arcs and bins that @p judge does not keep. */
struct opa_error *filter_tables(struct opa_profile *profile, measurement_judge *judge,
				void *context);

/** Set the first two members and zero the rest. */
struct event_filter {
	struct opa_profile *profile;
	const bool *is_chosen; ///< By event.

	struct selection_record record;
};

void event_filter_deinit(struct event_filter *filter);

/** Call for every sample, chosen or not. Leaving it out is up to the caller. */
struct opa_error *event_filter_add(struct event_filter *filter, const struct opa_sample *sample);

/** Removes other events' arcs and bins, and makes the profile say that it is a selection. */
struct opa_error *event_filter_finish(struct event_filter *filter);

#endif
