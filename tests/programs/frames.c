/* Stacks that are hard to follow. Usage: frames SCENARIO */
#include "burn.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#ifndef CALLS
#define CALLS 60000000
#endif

static NOINLINE void innermost(void)
{
	burn(150);
}

static NOINLINE void on_signal(int number)
{
	innermost();
}

static NOINLINE void on_signal_with_info(int number, siginfo_t *info, void *context)
{
	innermost();
}

static NOINLINE int compare(const void *a, const void *b)
{
	innermost();
	return 0;
}

// NOLINTNEXTLINE(misc-no-recursion)
static NOINLINE void with_large_frames(int depth)
{
	volatile char room[4000];
	room[0] = 0;
	if (depth)
		with_large_frames(depth - 1);
	else
		innermost();
	room[1] = room[0];
}

/** It calls nothing, so the page at its stack pointer is never touched. */
static NOINLINE void above_untouched_pages(void)
{
	volatile char room[1 << 18];
	room[sizeof(room) - 1] = 0;
	for (long i = 0; i < CALLS; i++)
		room[sizeof(room) - 1]++;
}

/** Code with a frame pointer and no unwind table, as a JIT compiler makes it. */
static NOINLINE void through_generated_code(void)
{
	// push %rbp; mov %rsp,%rbp; call *%rdi; pop %rbp; ret
	static const char code[] = "\x55\x48\x89\xe5\xff\xd7\x5d\xc3";
	void *page = mmap(NULL, sizeof(code), PROT_READ | PROT_WRITE | PROT_EXEC,
			  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	memcpy(page, code, sizeof(code));
	((void (*)(void (*)(void)))page)(innermost);
}

static NOINLINE void calls_often(void)
{
	for (long i = 0; i < CALLS; i++)
		time(NULL);
}

static NOINLINE void dispatch(const char *scenario)
{
	// The kernel lays out the frames of the two kinds of handler differently.
	struct sigaction action = { .sa_sigaction = on_signal_with_info, .sa_flags = SA_SIGINFO };
	if (strcmp(scenario, "signal") == 0 && signal(SIGUSR1, on_signal) != SIG_ERR &&
	    raise(SIGUSR1) == 0 && sigaction(SIGUSR1, &action, NULL) == 0)
		raise(SIGUSR1);
	if (strstr(scenario, "callback"))
		qsort((char[]){ 1, 2 }, 2, 1, compare);
	if (strstr(scenario, "deep"))
		with_large_frames(19);
	if (strstr(scenario, "untouched"))
		above_untouched_pages();
	if (strcmp(scenario, "generated") == 0)
		through_generated_code();
	if (strcmp(scenario, "stubs") == 0)
		calls_often();
}

int main(int argc, char **argv)
{
	dispatch(argv[1]);
	return 0;
}
