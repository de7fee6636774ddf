/* What makes it hard to tie a sample to its file and its callers. Usage: restless SCENARIO */
#include "burn.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <unistd.h>

typedef void plugin_function(void);

static inline __attribute__((always_inline)) void *call_plugin(const char *path, const char *name)
{
	void *library = dlopen(path, RTLD_NOW), *function = dlsym(library, name);
	((plugin_function *)function)();
	dlclose(library);
	return function;
}

static NOINLINE void *call_first(void)
{
	return call_plugin("/bin/first.so", "first");
}

static NOINLINE void *call_second(void)
{
	return call_plugin("/bin/second.so", "second");
}

static void *map_forever(void *unused)
{
	prctl(PR_SET_NAME, "mapper");
	for (;;)
		munmap(mmap(NULL, 1 << 20, PROT_READ | PROT_WRITE,
			    MAP_PRIVATE | MAP_ANONYMOUS | MAP_LOCKED, -1, 0),
		       1 << 20);
}

static NOINLINE void beside_mapper(void)
{
	burn(300);
}

static NOINLINE void read_zeros(void)
{
	static char zeros[1 << 18];
	int fd = open("/dev/zero", O_RDONLY);
	// On a kernel with debugging, starting the program has taken 50 ms already.
	for (long end = thread_milliseconds() + 200; thread_milliseconds() < end;)
		if (read(fd, zeros, sizeof(zeros)) < 0)
			exit(1);
}

static NOINLINE void descend(int levels) // NOLINT(misc-no-recursion)
{
	if (levels)
		descend(levels - 1);
	else
		burn(50);
	__asm__ volatile("");
}

/** An amount of work and not of time, which a busy host would eat up. */
static NOINLINE void steady(void)
{
	for (int i = 0; i < 50000000; i++)
		__asm__ volatile("");
}

int main(int argc, char **argv)
{
	pthread_t thread;
	if (strcmp(argv[1], "swap") == 0)
		for (int i = 0; i < 20; i++)
			if (call_first() != call_second())
				return 77;
	if (strcmp(argv[1], "map") == 0 && pthread_create(&thread, NULL, map_forever, NULL) == 0)
		beside_mapper();
	if (strcmp(argv[1], "read") == 0)
		read_zeros();
	if (strcmp(argv[1], "deep") == 0)
		descend(200);
	if (strcmp(argv[1], "steady") == 0)
		steady();
	return 0;
}
