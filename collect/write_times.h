/*
 * When each part of a growing file was written. A perf map has no times, and the recording loop
 * comes round too seldom to tell which of two functions had an address when a sample was taken. So
 * a thread wakes at each write, and notes the file's size.
 */
#ifndef COLLECT_WRITE_TIMES_H
#define COLLECT_WRITE_TIMES_H

#include "common/error.h"

struct write_watcher;
struct write_times;

/** Without inotify or a thread, times are as exact as the calls to write_times_at() allow. */
struct opa_error *write_watcher_create(struct write_watcher **ret);
/** Its files must have been destroyed. */
void write_watcher_destroy(struct write_watcher *watcher);

/** @p fd is borrowed. */
struct opa_error *write_times_create(struct write_watcher *watcher, int fd,
				     struct write_times **ret);
void write_times_destroy(struct write_times *times);

/** When the file had last been written as watching began, on CLOCK_MONOTONIC. */
uint64_t write_times_start(const struct write_times *times);

/**
 * When the file reached @p size, which must not fall from call to call; 0 if it had grown past
 * that before watching began.
 */
uint64_t write_times_at(struct write_times *times, uint64_t size);

#endif
