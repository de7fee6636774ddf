#include "common/progress.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <time.h>
#include <unistd.h>

#define ERASE_LINE "\r\033[K"

enum {
	INTERVAL_MS = 100,
	BAR_WIDTH = 24,
	USUAL_COLUMNS = 80,
};

static int64_t milliseconds_now(void)
{
	struct timespec now;
	clock_gettime(CLOCK_MONOTONIC, &now);
	return (int64_t)now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

struct progress progress_for(const char *program)
{
	if (!isatty(STDERR_FILENO) || strcmp(getenv("TERM") ?: "", "dumb") == 0)
		return (struct progress){ 0 };
	return (struct progress){ .program = program, .due = milliseconds_now() + INTERVAL_MS };
}

static int terminal_columns(void)
{
	struct winsize size = { 0 };
	ioctl(STDERR_FILENO, TIOCGWINSZ, &size);
	return size.ws_col ?: USUAL_COLUMNS;
}

void progress_show(struct progress *progress, const char *activity, size_t done, size_t total)
{
	if (!progress->program)
		return;
	int64_t now = milliseconds_now();
	if (now < progress->due && !(progress->visible && done == total))
		return;
	progress->due = now + INTERVAL_MS;
	progress->visible = true;

	char bar[BAR_WIDTH + 1] = { 0 }, line[2 * USUAL_COLUMNS];
	memset(bar, '#', done < total ? (size_t)((uint64_t)done * BAR_WIDTH / total) : BAR_WIDTH);
	snprintf(line, sizeof(line), "%s: %s [%-*s] %zu/%zu", progress->program, activity,
		 BAR_WIDTH, bar, done, total);
	// A line that wrapped could not be drawn over.
	fprintf(stderr, ERASE_LINE "%.*s", terminal_columns() - 1, line);
}

void progress_hide(struct progress *progress)
{
	if (progress->visible)
		fputs(ERASE_LINE, stderr);
	progress->visible = false;
}
