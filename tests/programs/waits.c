/*
 * Computes, sleeps, and waits for a child that computes on the same CPU; then prints the
 * microseconds that it slept, waited for the child, ran and lived.
 */
#include "tests/programs/burn.h"

#include <sched.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

static long microseconds(clockid_t clock)
{
	struct timespec now;
	clock_gettime(clock, &now);
	return now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

static NOINLINE void compute(long milliseconds)
{
	burn(milliseconds);
}

static NOINLINE long nap(void)
{
	long start = microseconds(CLOCK_MONOTONIC);
	for (int i = 0; i < 10; i++)
		usleep(20000);
	return microseconds(CLOCK_MONOTONIC) - start;
}

static NOINLINE long await_child(void)
{
	long start = microseconds(CLOCK_MONOTONIC);
	wait(NULL);
	return microseconds(CLOCK_MONOTONIC) - start;
}

int main(void)
{
	long start = microseconds(CLOCK_MONOTONIC);
	cpu_set_t one;
	CPU_ZERO(&one);
	CPU_SET((size_t)sched_getcpu(), &one);
	sched_setaffinity(0, sizeof(one), &one);

	long slept = nap();
	if (fork() == 0) {
		compute(200);
		_exit(0);
	}
	compute(100);
	long waited = await_child();
	printf("%d %ld %ld %ld %ld\n", getpid(), slept, waited,
	       microseconds(CLOCK_THREAD_CPUTIME_ID), microseconds(CLOCK_MONOTONIC) - start);
	return 0;
}
