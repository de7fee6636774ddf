/*
 * Threads and processes that are hard to follow. Each spends a known CPU time in first().
 * Usage: brood SCENARIO FIRST_MS SECOND_MS [COUNT], where main() ends with SECOND_MS in second().
 *   plain      first() in the main thread
 *   threads    COUNT threads, one after another
 *   processes  COUNT processes, one after another
 *   pool       COUNT threads that live until the end
 *   workers    COUNT grandchildren that wait for the file "go"
 *   late       a thread that starts when there is the file "go"
 *   eager      the same, but the main thread never sleeps while it waits
 *   relay      each thread starts the next and ends, until there is the file "go"
 * Those that wait for "go" make the file "ready" first.
 */
#include "burn.h"

#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static long first_ms;
static bool is_eager;
static atomic_bool is_told;
static sem_t done;

static long thread_microseconds(void)
{
	struct timespec now;
	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	return now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

static inline __attribute__((always_inline)) void burn_exactly(long milliseconds)
{
	for (long end = thread_microseconds() + 1000 * milliseconds; thread_microseconds() < end;)
		for (int i = 0; i < 200000; i++)
			__asm__ volatile("");
}

static NOINLINE void *first(void *unused)
{
	burn_exactly(first_ms);
	sem_post(&done);
	return NULL;
}

static NOINLINE void second(long milliseconds)
{
	burn_exactly(milliseconds);
}

static void await_go(void)
{
	fclose(fopen("ready", "w"));
	while (access("go", F_OK) != 0)
		if (!is_eager)
			usleep(2000);
}

static void *work_and_stay(void *unused)
{
	first(NULL);
	pause();
	return NULL;
}

static void *relay(void *unused)
{
	pthread_t next;
	pthread_detach(pthread_self());
	if (is_told)
		return first(NULL);
	while (pthread_create(&next, NULL, relay, NULL) != 0)
		usleep(100);
	return NULL;
}

static void await_children(void)
{
	while (wait(NULL) > 0)
		continue;
}

static void run_workers(long count)
{
	if (fork() != 0)
		return;
	while (count && fork() != 0)
		count--;
	if (count) {
		await_go();
		first(NULL);
	}
	await_children();
	_exit(0);
}

static void run_one(const char *scenario)
{
	pthread_t thread;
	if (strcmp(scenario, "threads") == 0) {
		pthread_create(&thread, NULL, first, NULL);
		pthread_join(thread, NULL);
	} else if (strcmp(scenario, "pool") == 0) {
		pthread_create(&thread, NULL, work_and_stay, NULL);
		// Waking straight after the thread, this one would take over its unsampled time.
		while (sem_trywait(&done) != 0)
			usleep(1000 * (useconds_t)first_ms + 1000);
	} else if (strcmp(scenario, "late") == 0 || is_eager) {
		await_go();
		pthread_create(&thread, NULL, first, NULL);
		pthread_join(thread, NULL);
	} else if (strcmp(scenario, "relay") == 0) {
		pthread_create(&thread, NULL, relay, NULL);
		await_go();
		is_told = 1;
		sem_wait(&done);
	} else if (strcmp(scenario, "plain") == 0) {
		first(NULL);
	} else if (fork() == 0) {
		first(NULL);
		_exit(0);
	}
	await_children();
}

int main(int argc, char **argv)
{
	long count = argc > 4 ? strtol(argv[4], NULL, 10) : 1;
	first_ms = strtol(argv[2], NULL, 10);
	is_eager = strcmp(argv[1], "eager") == 0;
	sem_init(&done, 0, 0);
	if (strcmp(argv[1], "workers") == 0)
		run_workers(count);
	else
		while (count--)
			run_one(argv[1]);
	await_children();
	second(strtol(argv[3], NULL, 10));
	return 0;
}
