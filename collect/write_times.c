#include "collect/write_times.h"

#include "common/vector.h"
#include "track/clock.h"

#include <poll.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/eventfd.h>
#include <sys/inotify.h>
#include <sys/param.h>
#include <sys/stat.h>

enum {
	/** Between wake-ups, so that a JIT which writes all the time costs little. */
	PAUSE_MS = 1,
	MAX_STAMPS = 1 << 16,
};

struct stamp {
	uint64_t size;
	uint64_t time;
};

struct write_times {
	struct write_watcher *watcher;
	int fd;
	int watch;
	struct stamp start;
	struct stamp last;
	VECTOR(struct stamp) stamps;
	size_t used; ///< Stamps before this one have been passed.
};

struct write_watcher {
	int inotify_fd;
	int stop_fd;
	pthread_t thread;
	bool running;
	pthread_mutex_t lock; ///< Guards the list, and each file's stamps.
	VECTOR(struct write_times *) files;
};

/** The size of a file, and the latest that its last write can have been. */
static struct stamp stamp_of(int fd)
{
	struct stat status = { 0 };
	struct timespec tick = { 0 };
	fstat(fd, &status);
	clock_getres(CLOCK_REALTIME_COARSE, &tick);
	int64_t age =
		clock_now(CLOCK_REALTIME) - nanoseconds_in(status.st_mtim) - nanoseconds_in(tick);
	int64_t now = clock_now(CLOCK_MONOTONIC);
	// Some file systems keep only whole seconds.
	if (age < 0 || !status.st_mtim.tv_nsec)
		age = 0;
	return (struct stamp){ (uint64_t)status.st_size, (uint64_t)MAX(now - age, 1) };
}

static void add_stamp(struct write_times *times)
{
	struct stamp stamp = stamp_of(times->fd);
	if (stamp.size <= times->last.size)
		return;
	stamp.time = MAX(stamp.time, times->last.time);
	times->last = stamp;
	if (times->used == times->stamps.count)
		times->used = times->stamps.count = 0;
	// Where a stamp is missing, the next one serves.
	if (times->stamps.count < MAX_STAMPS)
		opa_error_destroy(vector_push(&times->stamps, stamp));
}

static void *watch(void *context)
{
	struct write_watcher *watcher = context;
	struct pollfd waits[] = { { watcher->stop_fd, POLLIN, 0 },
				  { watcher->inotify_fd, POLLIN, 0 } };
	while (poll(waits, ARRAY_SIZE(waits), -1) < 0 || !waits[0].revents) {
		// An event about a watched file has no name, so all have one size.
		struct inotify_event events[64];
		ssize_t count = read(watcher->inotify_fd, events, sizeof(events)) /
				(ssize_t)sizeof(*events);
		pthread_mutex_lock(&watcher->lock);
		for (ssize_t i = 0; i < count; i++)
			for (size_t j = 0; j < watcher->files.count; j++)
				if (watcher->files.items[j]->watch == events[i].wd)
					add_stamp(watcher->files.items[j]);
		pthread_mutex_unlock(&watcher->lock);
		poll(waits, 1, PAUSE_MS);
	}
	return NULL;
}

struct opa_error *write_watcher_create(struct write_watcher **ret)
{
	struct write_watcher *watcher;
	TRY(ALLOCATE(watcher, 1));
	pthread_mutex_init(&watcher->lock, NULL);
	watcher->inotify_fd = inotify_init1(IN_CLOEXEC | IN_NONBLOCK);
	watcher->stop_fd = eventfd(0, EFD_CLOEXEC);
	watcher->running = watcher->inotify_fd >= 0 && watcher->stop_fd >= 0 &&
			   pthread_create(&watcher->thread, NULL, watch, watcher) == 0;
	*ret = watcher;
	return NULL;
}

void write_watcher_destroy(struct write_watcher *watcher)
{
	if (!watcher)
		return;
	if (watcher->running) {
		eventfd_write(watcher->stop_fd, 1);
		pthread_join(watcher->thread, NULL);
	}
	close_guard(&watcher->inotify_fd);
	close_guard(&watcher->stop_fd);
	pthread_mutex_destroy(&watcher->lock);
	free(watcher->files.items);
	free(watcher);
}

struct opa_error *write_times_create(struct write_watcher *watcher, int fd,
				     struct write_times **ret)
{
	AUTO_FREE struct write_times *times = NULL;
	TRY(ALLOCATE(times, 1));
	char path[sizeof("/proc/self/fd/2147483647")];
	snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
	*times = (struct write_times){ .watcher = watcher, .fd = fd };

	pthread_mutex_lock(&watcher->lock);
	times->watch = inotify_add_watch(watcher->inotify_fd, path, IN_MODIFY);
	times->start = stamp_of(fd);
	times->last = times->start;
	struct opa_error *error = vector_push(&watcher->files, times);
	pthread_mutex_unlock(&watcher->lock);
	if (!error)
		*ret = TAKE(times);
	return error;
}

void write_times_destroy(struct write_times *times)
{
	if (!times)
		return;
	struct write_watcher *watcher = times->watcher;
	pthread_mutex_lock(&watcher->lock);
	for (size_t i = 0; i < watcher->files.count; i++)
		if (watcher->files.items[i] == times)
			watcher->files.items[i] = watcher->files.items[--watcher->files.count];
	pthread_mutex_unlock(&watcher->lock);
	inotify_rm_watch(watcher->inotify_fd, times->watch);
	free(times->stamps.items);
	free(times);
}

uint64_t write_times_start(const struct write_times *times)
{
	return times->start.time;
}

uint64_t write_times_at(struct write_times *times, uint64_t size)
{
	if (size <= times->start.size)
		return size == times->start.size ? times->start.time : 0;
	pthread_mutex_lock(&times->watcher->lock);
	if (size > times->last.size)
		add_stamp(times);
	while (times->used < times->stamps.count && times->stamps.items[times->used].size < size)
		times->used++;
	uint64_t time = times->used < times->stamps.count ? times->stamps.items[times->used].time
							  : times->last.time;
	pthread_mutex_unlock(&times->watcher->lock);
	return time;
}
