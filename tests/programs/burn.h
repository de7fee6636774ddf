/* Spending a known amount of CPU time in the calling function. */
#ifndef TESTS_PROGRAMS_BURN_H
#define TESTS_PROGRAMS_BURN_H

#include <time.h>

#define NOINLINE __attribute__((noinline))

static NOINLINE __attribute__((unused)) long thread_milliseconds(void)
{
	struct timespec now;
	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

static inline __attribute__((always_inline)) void burn(long milliseconds)
{
	for (long end = thread_milliseconds() + milliseconds; thread_milliseconds() < end;)
		for (int i = 0; i < 500000; i++)
			__asm__ volatile("");
}

#endif
