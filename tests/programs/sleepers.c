/*
 * Threads that mostly wait. Usage: sleepers SCENARIO COUNT
 *   idle       COUNT threads, named idle-N, wait for ever, as does the first
 *   pool       the same, while the first, named worker, computes and naps
 *   mixed      COUNT times, 50 short naps and a long one; prints the microseconds blocked in each
 *   brief      COUNT times, computes and then takes two equal naps of some tens of microseconds
 *   switching  two threads pass a byte COUNT times; prints the microseconds that it took
 * The first two make the file "ready" when their threads have started.
 */
#include "tests/programs/burn.h"
#include "tests/programs/stopwatch.h"

#include <pthread.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/prctl.h>
#include <unistd.h>

static pthread_barrier_t started;
static int there[2], back[2];

/** Linux never restarts this call, so even stopping the thread for a moment would end it. */
static NOINLINE void idling(void)
{
	epoll_wait(there[0], &(struct epoll_event){ 0 }, 1, -1);
	abort();
}

static void *idle_thread(void *unused)
{
	pthread_barrier_wait(&started);
	idling();
	return unused;
}

static void start_idlers(long count)
{
	pthread_attr_t attributes;
	pthread_attr_init(&attributes);
	pthread_attr_setstacksize(&attributes, 256 << 10);
	pthread_barrier_init(&started, NULL, (unsigned)count + 1);
	there[0] = epoll_create1(0);
	for (long i = 0; i < count; i++) {
		pthread_t thread;
		char name[32];
		if (pthread_create(&thread, &attributes, idle_thread, NULL))
			abort();
		snprintf(name, sizeof(name), "idle-%ld", i);
		pthread_setname_np(thread, name);
	}
	pthread_barrier_wait(&started);
	fclose(fopen("ready", "w"));
}

static NOINLINE void short_nap(void)
{
	usleep(400);
}

static NOINLINE void long_nap(void)
{
	usleep(25000);
}

static NOINLINE void working(void)
{
	pthread_setname_np(pthread_self(), "worker");
	for (;;) {
		burn(5);
		long_nap();
	}
}

static long blocked_so_far(void)
{
	struct timespec ran;
	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &ran);
	return microseconds() - queued_microseconds() - ran.tv_sec * 1000000 - ran.tv_nsec / 1000;
}

static NOINLINE void mix(long count)
{
	long in_short = 0, in_long = 0;
	while (count--) {
		long start = blocked_so_far();
		for (int i = 0; i < 50; i++)
			short_nap();
		long middle = blocked_so_far();
		long_nap();
		in_short += middle - start;
		in_long += blocked_so_far() - middle;
	}
	printf("%ld %ld\n", in_short, in_long);
}

static NOINLINE void first_nap(void)
{
	usleep(40);
}

static NOINLINE void second_nap(void)
{
	usleep(40);
}

static NOINLINE void nap_briefly(long count)
{
	prctl(PR_SET_TIMERSLACK, 1UL);
	while (count--) {
		for (long start = microseconds(); microseconds() - start < 100;)
			;
		first_nap();
		second_nap();
	}
}

static void *echo(void *unused)
{
	for (char byte; read(there[0], &byte, 1) == 1 && write(back[1], &byte, 1) == 1;)
		;
	return unused;
}

static NOINLINE void switching(long count)
{
	pthread_t thread;
	if (pipe(there) || pipe(back) || pthread_create(&thread, NULL, echo, NULL))
		abort();
	long start = microseconds();
	for (char byte = 0; count--;)
		if (write(there[1], &byte, 1) != 1 || read(back[0], &byte, 1) != 1)
			abort();
	printf("%ld\n", microseconds() - start);
}

int main(int argc, char **argv)
{
	if (argc != 3)
		return 2;
	long count = strtol(argv[2], NULL, 10);
	if (strcmp(argv[1], "mixed") == 0) {
		mix(count);
	} else if (strcmp(argv[1], "brief") == 0) {
		nap_briefly(count);
	} else if (strcmp(argv[1], "switching") == 0) {
		switching(count);
	} else {
		start_idlers(count);
		if (strcmp(argv[1], "pool") == 0)
			working();
		idling();
	}
	return 0;
}
