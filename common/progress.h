/* A progress bar on standard error. It shows on a terminal only, and only once a job is slow. */
#ifndef COMMON_PROGRESS_H
#define COMMON_PROGRESS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/** Zeroed means that nothing is ever shown. For one thread at a time. */
struct progress {
	const char *program;
	int64_t due; ///< When to draw next, in milliseconds.
	bool visible;
};

/** For a program's top level. @p program is borrowed. */
struct progress progress_for(const char *program);

/** Says that @p done of @p total steps of @p activity are complete. Cheap enough for every step. */
void progress_show(struct progress *progress, const char *activity, size_t done, size_t total);

/** Takes the bar off the screen, as is needed before any message. */
void progress_hide(struct progress *progress);

#endif
