/* What host:, since:, until: and time: leave of a run. Each takes stretches of it, or none or all.
 */
#ifndef INPUT_CHOSEN_TIMES_H
#define INPUT_CHOSEN_TIMES_H

#include "input/selection.h"

/** Whether host: matches, or is not given. */
bool selection_has_host(const struct selection *selection, const char *host);

/** The dates that since: and until: leave, both included. */
void selection_dates(const struct selection *selection, int64_t *first, int64_t *last);

/** For selection_record_store(). @p selection is borrowed. */
struct chosen_times selection_chosen_times(const struct selection *selection);

#endif
