/*
 * Works out the event wall-clock from whatever a recording says of waiting.
 *
 * A thread's time is divided where it leaves a CPU and gets one again. A wait has the stack of the
 * sample that was taken as it began. Time on a CPU goes to the samples of a clock or of cycles.
 * The tracker makes the stacks, so this sees each record before the tracker does, and then, as the
 * tracker's sink, the sample that was made of it.
 */
#ifndef IMPORT_PERF_WAITS_H
#define IMPORT_PERF_WAITS_H

#include "import/importer.h"
#include "import/perf/recording.h"
#include "track/tracker.h"

struct waits;

/** Gives NULL if the recording's events say nothing of waiting. They must have their rows. */
struct opa_error *waits_create(const struct perf_data *recording,
			       const struct import_target *target, opa_index run,
			       struct waits **ret);
void waits_destroy(struct waits *waits);

/** Whether threads' time is known from switches, and not only from samples. */
bool waits_follow_switches(const struct waits *waits);

/** The sink for the tracker. It passes each sample on to the target's, and adds its own. */
struct sample_sink waits_sink(struct waits *waits);

/** Call with each record, before @p tracker gets it. @p event is the row of its event. */
struct opa_error *waits_take(struct waits *waits, struct tracker *tracker,
			     const struct record *record, opa_index event);

/** Counts the time up to @p end and adds the caveats. Call after tracker_finish(). */
struct opa_error *waits_finish(struct waits *waits, struct tracker *tracker, uint64_t end);

#endif
