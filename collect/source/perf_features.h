/* The features that perf events have gained since Linux 3.10, and doing without them. */
#ifndef COLLECT_SOURCE_PERF_FEATURES_H
#define COLLECT_SOURCE_PERF_FEATURES_H

#include "common/error.h"

#include <linux/perf_event.h>
#include <stdbool.h>
#include <stdint.h>

/** The value of /proc/sys/kernel/NAME, or @p fallback. */
long kernel_setting(const char *name, long fallback);

/** Bits of a set. Vendors add features to old kernels, so that a version says little. */
enum perf_feature {
	PERF_FEATURE_CLOSE_ON_EXEC = 1 << 0, ///< Linux 3.14
	PERF_FEATURE_INODES = 1 << 1,	     ///< Linux 3.16: a mapping says which file it is of.
	PERF_FEATURE_EXEC_MARKS = 1 << 2,    ///< Linux 3.16: an exec differs from a renaming.
	PERF_FEATURE_CLOCK = 1 << 3,	     ///< Linux 4.1: times are on CLOCK_MONOTONIC.
	PERF_FEATURE_BUILD_IDS = 1 << 4,     ///< Linux 5.12
	PERF_FEATURE_LOST_COUNT = 1 << 5,    ///< Linux 6.0
	PERF_FEATURES_END = 1 << 6,
};

/**
 * Whether the kernel with this `uname -r` is known to keep one event's build-ids to itself. Others
 * mark the records of every later event as having one too, which corrupts another profiler's
 * recording. A trial would do that harm, so only the version can tell.
 */
bool perf_build_ids_are_harmless(const char *release);

/**
 * As perf_event_open(2), asking for every harmless feature that is not among the @p missing. Those
 * about mappings and names are added only if @p attr asks for mappings.
 */
int perf_open_with_features(struct perf_event_attr *attr, int task, int cpu, unsigned long flags,
			    unsigned missing);

/** Whether this process may open the plainest event, on itself. */
bool perf_is_permitted(void);

/** Tries each feature on an event that every kernel has, and gives those that are refused. */
unsigned perf_missing_features(void);

/** Whether the kernel can put these registers and a copy of the stack in a sample. */
bool perf_copies_stacks(uint64_t register_mask, unsigned missing);

/** Without PERF_FEATURE_CLOCK: what must be added to a record's time to give CLOCK_MONOTONIC. */
struct opa_error *perf_clock_offset(unsigned missing, int64_t *ret);

/** An event that never gives a sample. Linux 3.10 has none that is made for this. */
#define PERF_SILENT_EVENT PERF_COUNT_SW_EMULATION_FAULTS
#define PERF_SILENT_PERIOD INT64_MAX

#endif
