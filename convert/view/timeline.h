/*
 * Every sample by itself, in order of time, for outputs that show when things happened. A view's
 * own samples are sums. One takes 24 bytes here, and the sort borrows up to 40 more.
 *
 * All runs are put on the clock of the first, by their starts in the calendar. Samples that have no
 * time are laid end to end from the start, a thread at a time, each for as long as it stands for.
 */
#ifndef CONVERT_VIEW_TIMELINE_H
#define CONVERT_VIEW_TIMELINE_H

#include "common/intern.h"
#include "common/vector.h"
#include "format/model.h"

struct timed_sample {
	uint64_t time;
	int64_t weight;
	opa_index stack;
	uint32_t context; ///< The rest of it, which many samples share.
};

struct timeline {
	VECTOR(struct timed_sample) samples;
	struct intern contexts;

	// From timeline_finish().
	uint64_t start_clock; ///< No sample is earlier.
	int64_t start_time;   ///< The same moment since 1970, or 0 if that is unknown.
	bool has_real_times;
};

struct timeline timeline_empty(void);
void timeline_deinit(struct timeline *timeline);

struct opa_error *timeline_add(struct timeline *timeline, const struct opa_profile *profile,
			       const struct opa_sample *sample, uint32_t group);

/** Sets the times and sorts the samples. Add none afterwards. */
struct opa_error *timeline_finish(struct timeline *timeline, const struct opa_profile *profile);

struct opa_sample timeline_sample(const struct timeline *timeline, size_t place);

/** What timeline_add() was given with the sample. */
uint32_t timeline_group(const struct timeline *timeline, size_t place);

/** Whether any sample lacked a time. @p events chooses among them by event, unless it is NULL. */
bool timeline_invents_times(const struct timeline *timeline, const bool *events);

/** For how long a sample whose time was invented lasts; 0 for any other. */
uint64_t timeline_span(const struct timeline *timeline, const struct opa_profile *profile,
		       size_t place);

/** Whether the event's count is of samples, and not of something else, such as allocations. */
bool event_counts_samples(const struct opa_profile *profile, const struct opa_event *event);

#endif
