/* What a thread can tell of its own time. */
#ifndef TESTS_PROGRAMS_STOPWATCH_H
#define TESTS_PROGRAMS_STOPWATCH_H

#include <stdio.h>
#include <stdlib.h>
#include <time.h>

static inline long microseconds(void)
{
	struct timespec now;
	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

/** The time that the kernel has had this thread on run queues. */
static inline long queued_microseconds(void)
{
	char line[100], *rest;
	FILE *file = fopen("/proc/thread-self/schedstat", "r");
	if (!file || !fgets(line, sizeof(line), file))
		abort();
	fclose(file);
	strtoll(line, &rest, 10);
	return (long)(strtoll(rest, NULL, 10) / 1000);
}

#endif
