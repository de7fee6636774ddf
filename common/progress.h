/*
 * A line on standard error that says what a program is busy with. It shows on a terminal only,
 * and only once the job is slow. A thread of its own draws it, so a single long step shows too.
 * Any thread may call these, and all accept NULL, for which nothing is ever shown.
 */
#ifndef COMMON_PROGRESS_H
#define COMMON_PROGRESS_H

#include <stdio.h>

struct progress;

/** For a program's top level. NULL if it cannot be shown. @p program is borrowed. */
struct progress *progress_create(const char *program);
void progress_destroy(struct progress *progress);

/** @p activity is borrowed. Of its @p total steps, 0 if unknown, @p done are complete. */
void progress_show(struct progress *progress, const char *activity, size_t done, size_t total);

/** Follows the position of @p fd, unless reading it is one of the steps that are being counted. */
void progress_reading(struct progress *progress, int fd);

/** Says so if @p out is a file. Otherwise it may end up on the terminal, and this hides. */
void progress_writing(struct progress *progress, FILE *out);

/** Takes the line off the screen until the next activity, as is needed before any message. */
void progress_hide(struct progress *progress);

#endif
