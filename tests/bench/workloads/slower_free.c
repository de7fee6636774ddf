/* Preloaded, it makes each call of free() take STEPS more steps, all in added_work(). */
#include <stdlib.h>

void __libc_free(void *ptr); // NOLINT(bugprone-reserved-identifier,cert-*)

static long steps;

static __attribute__((constructor)) void read_steps(void)
{
	steps = strtol(getenv("STEPS") ?: "0", NULL, 10);
}

static __attribute__((noinline)) void added_work(void)
{
	unsigned long state = 1;
	for (long i = 0; i < steps; i++) {
		state *= state + 3;
		__asm__ volatile("" : "+r"(state));
	}
}

void free(void *ptr)
{
	added_work();
	__libc_free(ptr);
}
