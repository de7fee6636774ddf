/* Forks, threads and changing mappings. Usage: tasks SCENARIO [ARGUMENT...] */
#include "burn.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

typedef void plugin_function(void);

static NOINLINE void before_exec(void)
{
	burn(150);
}

static NOINLINE void *in_thread(void *name)
{
	prctl(PR_SET_NAME, name);
	burn(150);
	return NULL;
}

/** The child runs the first library while its parent has put the second in that place. */
static int swap_libraries(void)
{
	void *library = dlopen("./first.so", RTLD_NOW);
	plugin_function *first = (plugin_function *)dlsym(library, "first");
	int swapped[2];
	char byte;
	if (pipe(swapped) != 0)
		return 1;
	if (fork() == 0) {
		if (read(swapped[0], &byte, 1) == 1)
			first();
		_exit(0);
	}
	dlclose(library);
	plugin_function *second =
		(plugin_function *)dlsym(dlopen("./second.so", RTLD_NOW), "second");
	if (write(swapped[1], "", 1) != 1)
		return 1;
	second();
	wait(NULL);
	return first == second ? 0 : 77;
}

/** Replaces the page that holds a library's function by anonymous memory, as huge-page tools do. */
static int copy_text(int altered)
{
	plugin_function *first = (plugin_function *)dlsym(dlopen("./first.so", RTLD_NOW), "first");
	size_t size = (size_t)sysconf(_SC_PAGESIZE);
	char *page = (char *)first - (uintptr_t)first % size, *saved = malloc(size);
	memcpy(saved, page, size);
	saved[size - 1] = (char)(saved[size - 1] + altered);
	if (mmap(page, size, PROT_READ | PROT_WRITE | PROT_EXEC,
		 MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) == MAP_FAILED)
		return 1;
	memcpy(page, saved, size);
	__builtin___clear_cache(page, page + size);
	for (int i = 0; i < 6; i++)
		first();
	return 0;
}

static void touch_pages(void)
{
	size_t size = (size_t)sysconf(_SC_PAGESIZE);
	for (int i = 0; i < 20000; i++) {
		char *page = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS,
				  -1, 0);
		*(volatile char *)page = 1;
		munmap(page, size);
	}
}

int main(int argc, char **argv)
{
	const char *scenario = argv[1];
	pthread_t thread;
	if (strcmp(scenario, "swap") == 0)
		return swap_libraries();
	if (strcmp(scenario, "copy") == 0 || strcmp(scenario, "alter") == 0)
		return copy_text(scenario[0] == 'a');
	if (strcmp(scenario, "faults") == 0)
		touch_pages();
	if (strcmp(scenario, "vdso") == 0)
		for (long i = 0; i < 40000000; i++)
			time(NULL);
	if (strcmp(scenario, "vanish") == 0 && unlink(argv[0]) == 0) {
		in_thread("vanished");
		pause();
	}
	if (strcmp(scenario, "orphan") == 0) {
		for (int i = 2; i < argc; i++)
			pthread_create(&thread, NULL, in_thread, argv[i]);
		pthread_exit(NULL);
	}
	if (strcmp(scenario, "exec") == 0) {
		before_exec();
		execv(argv[2], argv + 2);
	}
	return 0;
}
