/* Programs to attach to, or to disturb. Usage: service SCENARIO */
#include "burn.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <unistd.h>

static NOINLINE void *early_worker(void *unused)
{
	burn(60000);
	return NULL;
}

static NOINLINE void *late_worker(void *unused)
{
	burn(300);
	return NULL;
}

static void *idle_worker(void *unused)
{
	pause();
	return NULL;
}

/** Works for 20 ms once the file "go" exists. */
static void *await_go(void *unused)
{
	while (access("go", F_OK) != 0)
		usleep(50000);
	burn(20);
	return NULL;
}

static int start_threads_all_along(void)
{
	enum {
		THREADS = 100
	};
	pthread_t threads[THREADS];
	for (int i = 0; i < THREADS; i++) {
		pthread_create(&threads[i], NULL, await_go, NULL);
		usleep(200);
	}
	for (int i = 0; i < THREADS; i++)
		pthread_join(threads[i], NULL);
	return 0;
}

static int count_disturbed_waits(void)
{
	int waits = epoll_create1(0), disturbed = 0;
	for (int i = 0; i < 3000; i++) {
		for (int j = 0; j < 20000; j++)
			__asm__ volatile("");
		disturbed += epoll_pwait2(waits, &(struct epoll_event){ 0 }, 1,
					  &(struct timespec){ 0, 20000 }, NULL) != 0;
	}
	printf("%d\n", disturbed);
	return 0;
}

/** Runs a loop at one address under two names in turn, and announces each in a perf map. */
static int reuse_an_address(void)
{
	// dec %rdi; jnz back; ret
	static const char code[] = "\x48\xff\xcf\x75\xfb\xc3";
	void *page = mmap(NULL, sizeof(code), PROT_READ | PROT_WRITE | PROT_EXEC,
			  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	memcpy(page, code, sizeof(code));
	char path[64];
	snprintf(path, sizeof(path), "/tmp/perf-%d.map", getpid());
	FILE *map = fopen(path, "w");
	const char *owner = getenv("MAP_OWNER");
	if (owner && fchown(fileno(map), (uid_t)strtol(owner, NULL, 10), 0))
		return 1;
	for (int turn = 0; turn < 2; turn++) {
		fprintf(map, "%lx 6 %s\n", (unsigned long)page,
			turn ? "second_code" : "first_code");
		fflush(map);
		for (long end = thread_milliseconds() + 600; thread_milliseconds() < end;)
			((void (*)(long))page)(1000000);
		usleep(300000);
	}
	return unlink(path);
}

int main(int argc, char **argv)
{
	pthread_t thread;
	if (strcmp(argv[1], "waits") == 0)
		return count_disturbed_waits();
	if (strcmp(argv[1], "jit") == 0)
		return reuse_an_address();
	if (strcmp(argv[1], "spawning") == 0)
		return start_threads_all_along();
	pthread_create(&thread, NULL, early_worker, NULL);
	pthread_create(&thread, NULL, idle_worker, NULL);
	fclose(fopen("ready", "w"));
	while (access("go", F_OK) != 0)
		usleep(10000);
	pthread_create(&thread, NULL, late_worker, NULL);
	return pthread_join(thread, NULL);
}
