#include "common/progress.h"

#include "common/cleanup.h"

#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <time.h>

#define ERASE_LINE "\r\033[K"

enum {
	DELAY_MS = 300,
	INTERVAL_MS = 100,
	BAR_WIDTH = 24,
	USUAL_COLUMNS = 80,
};

struct activity {
	const char *name; ///< NULL shows nothing.
	uint64_t done;
	uint64_t total;
	int fd; ///< Owned; its position is what is done. Or -1.
};

struct progress {
	const char *program;
	int64_t started;
	clockid_t delay_clock;
	int64_t due; ///< On that clock.

	pthread_mutex_t lock;
	pthread_cond_t ending;
	pthread_t thread;
	bool has_thread;
	bool ends;
	bool visible;
	struct activity activity;
};

static int64_t milliseconds_on(clockid_t clock)
{
	struct timespec now;
	clock_gettime(clock, &now);
	return (int64_t)now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

static int terminal_columns(void)
{
	struct winsize size = { 0 };
	ioctl(STDERR_FILENO, TIOCGWINSZ, &size);
	return size.ws_col ?: USUAL_COLUMNS;
}

static bool is_in_background(void)
{
	pid_t foreground = tcgetpgrp(STDERR_FILENO);
	return foreground >= 0 && foreground != getpgrp();
}

static void draw(struct progress *progress)
{
	struct activity *activity = &progress->activity;
	if (activity->fd >= 0)
		activity->done = (uint64_t)lseek(activity->fd, 0, SEEK_CUR);
	char bar[BAR_WIDTH + 1] = { 0 }, share[BAR_WIDTH + 16] = "", line[2 * USUAL_COLUMNS];
	if (activity->done < activity->total) {
		memset(bar, '#', (size_t)(activity->done * BAR_WIDTH / activity->total));
		snprintf(share, sizeof(share), " [%-*s] %u%%", BAR_WIDTH, bar,
			 (unsigned)(activity->done * 100 / activity->total));
	}
	snprintf(line, sizeof(line), "%s: %s%s, %u s", progress->program, activity->name, share,
		 (unsigned)((milliseconds_on(CLOCK_MONOTONIC) - progress->started) / 1000));
	// A line that wrapped could not be drawn over.
	fprintf(stderr, ERASE_LINE "%.*s", terminal_columns() - 1, line);
	progress->visible = true;
}

static void *keep_drawing(void *context)
{
	struct progress *progress = context;
	pthread_mutex_lock(&progress->lock);
	while (!progress->ends) {
		if (progress->activity.name && !is_in_background() &&
		    milliseconds_on(progress->delay_clock) >= progress->due)
			draw(progress);
		int64_t next = milliseconds_on(CLOCK_REALTIME) + INTERVAL_MS;
		pthread_cond_timedwait(
			&progress->ending, &progress->lock,
			&(struct timespec){ (time_t)(next / 1000), (long)(next % 1000 * 1000000) });
	}
	pthread_mutex_unlock(&progress->lock);
	return NULL;
}

/** The thread takes no signal, since the program may be holding one back. */
static void start_thread(struct progress *progress)
{
	sigset_t all, before;
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &before);
	progress->has_thread = pthread_create(&progress->thread, NULL, keep_drawing, progress) == 0;
	pthread_sigmask(SIG_SETMASK, &before, NULL);
}

static void begin(struct progress *progress, struct activity activity, bool gives_way)
{
	pthread_mutex_lock(&progress->lock);
	struct activity *current = &progress->activity;
	if (gives_way && current->fd < 0 && current->done < current->total) {
		close_guard(&activity.fd);
	} else {
		close_guard(&current->fd);
		*current = activity;
	}
	if (current->name && !progress->has_thread)
		start_thread(progress);
	if (!current->name && progress->visible) {
		fputs(ERASE_LINE, stderr);
		progress->visible = false;
	}
	pthread_mutex_unlock(&progress->lock);
}

struct progress *progress_create(const char *program)
{
	if (!isatty(STDERR_FILENO) || strcmp(getenv("TERM") ?: "", "dumb") == 0)
		return NULL;
	// What writes to the pipe, such as ssh, may be using the terminal while this only waits.
	struct stat input;
	bool is_piped = fstat(STDIN_FILENO, &input) == 0 && S_ISFIFO(input.st_mode);
	clockid_t clock = is_piped ? CLOCK_PROCESS_CPUTIME_ID : CLOCK_MONOTONIC;

	struct progress *progress = malloc(sizeof(*progress));
	if (progress)
		*progress = (struct progress){
			.program = program,
			.started = milliseconds_on(CLOCK_MONOTONIC),
			.delay_clock = clock,
			.due = milliseconds_on(clock) + DELAY_MS,
			.lock = PTHREAD_MUTEX_INITIALIZER,
			.ending = PTHREAD_COND_INITIALIZER,
			.activity.fd = -1,
		};
	return progress;
}

void progress_destroy(struct progress *progress)
{
	if (!progress)
		return;
	progress_hide(progress);
	pthread_mutex_lock(&progress->lock);
	progress->ends = true;
	pthread_cond_signal(&progress->ending);
	pthread_mutex_unlock(&progress->lock);
	if (progress->has_thread)
		pthread_join(progress->thread, NULL);
	free(progress);
}

void progress_show(struct progress *progress, const char *activity, size_t done, size_t total)
{
	if (progress)
		begin(progress, (struct activity){ activity, done, total, -1 }, false);
}

void progress_reading(struct progress *progress, int fd)
{
	if (!progress)
		return;
	struct activity reading = { .name = "reading", .fd = -1 };
	struct stat status;
	if (fstat(fd, &status) == 0 && S_ISREG(status.st_mode)) {
		reading.fd = fcntl(fd, F_DUPFD_CLOEXEC, 0);
		reading.total = reading.fd < 0 ? 0 : (uint64_t)status.st_size;
	}
	begin(progress, reading, true);
}

void progress_writing(struct progress *progress, FILE *out)
{
	struct stat status;
	bool is_file = progress && fstat(fileno(out), &status) == 0 && S_ISREG(status.st_mode);
	progress_show(progress, is_file ? "writing" : NULL, 0, 0);
}

void progress_hide(struct progress *progress)
{
	progress_show(progress, NULL, 0, 0);
}
