/*
 * A JIT compiler for x86-64, in as many manners as the tests need. It prints its pid.
 * With -DWITH_AGENT it has the scenarios that use libopagent.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#ifdef WITH_AGENT
#include <errno.h>
#include <opagent.h>
#endif

#define NOINLINE __attribute__((noinline))

// dec %rdi; jnz back; ret
#define LOOP "\x48\xff\xcf\x75\xfb\xc3"
// push %rbp; mov %rsp,%rbp; dec %rdi; jnz back; pop %rbp; ret
#define LOOP_WITH_FRAME "\x55\x48\x89\xe5\x48\xff\xcf\x75\xfb\x5d\xc3"
// push %rbx; dec %rdi; jnz back; pop %rbx; ret
#define LOOP_WITH_PUSH "\x53\x48\xff\xcf\x75\xfb\x5b\xc3"

enum {
	SLOT = 16,
	SLOT_COUNT = 100000,
};

static char *memory;

static char *generate(int slot, const char *code)
{
	return memcpy(memory + (size_t)slot * SLOT, code, strlen(code) + 1);
}

/** Runs generated code for this much CPU time. */
static NOINLINE void run(char *code, long milliseconds)
{
	for (clock_t end = clock() + milliseconds * (CLOCKS_PER_SEC / 1000); clock() < end;)
		((void (*)(long))code)(500000);
}

static FILE *open_map(void)
{
	char path[64];
	snprintf(path, sizeof(path), "/tmp/perf-%d.map", getpid());
	FILE *map = fopen(path, "w");
	setvbuf(map, NULL, _IOLBF, 0);
	return map;
}

static char *announce(FILE *map, char *code, const char *name)
{
	fprintf(map, "%lx %x %s\n", (unsigned long)code, SLOT, name);
	return code;
}

static void late(void)
{
	char *code = generate(0, LOOP);
	run(code, 300);
	announce(open_map(), code, "named_late");
}

/** As a JVM does for each request: the same file, in another order. */
static void rewritten(void)
{
	char *first = generate(0, LOOP), *second = generate(1, LOOP);
	run(announce(open_map(), first, "first_code"), 300);
	run(second, 300);
	FILE *map = open_map();
	announce(map, second, "second_code");
	announce(map, first, "first_code");
}

static void reused(void)
{
	FILE *map = open_map();
	char *code = generate(0, LOOP);
	for (int round = 0; round < 8; round++) {
		run(announce(map, code, "hot"), 60);
		announce(map, code, "never_ran");
		usleep(100000);
	}
}

static void large(void)
{
	FILE *map = open_map();
	for (int slot = SLOT_COUNT; slot-- > 1;)
		announce(map, generate(slot, LOOP), "filler");
	run(announce(map, generate(0, LOOP), "last_code"), 300);
}

static void recompiled(void)
{
	FILE *map = open_map();
	run(announce(map, generate(0, LOOP), "JS:~work a.js:1"), 100);
	run(announce(map, generate(1, LOOP), "JS:*work a.js:1"), 100);
	run(announce(map, generate(2, LOOP), "JS:*work a.js:1"), 100);
	// A JVM names a hidden class after its address.
	char name[64];
	snprintf(name, sizeof(name), "void A/0x%016x.run()", getpid());
	run(announce(map, generate(3, LOOP), name), 100);
}

static void forked(void)
{
	char *code = announce(open_map(), generate(0, LOOP), "inherited");
	if (fork() == 0)
		run(code, 300);
	wait(NULL);
}

static void frames(void)
{
	FILE *map = open_map();
	run(announce(map, generate(0, LOOP), "frameless"), 100);
	run(announce(map, generate(1, LOOP_WITH_FRAME), "with_frame"), 100);
	run(announce(map, generate(2, LOOP_WITH_PUSH), "with_push"), 100);
}

#ifdef WITH_AGENT
static void check(int condition)
{
	if (!condition)
		abort();
}

/** Two functions have one address in turn, the first for twice as long. */
static void agent(void)
{
	check(op_major_version() == 1 && op_minor_version() == 0);
	check(op_unload_native_code(NULL, 0) == -1 && errno == EINVAL);
	op_agent_t handle = op_open_agent();
	char *code = generate(0, LOOP);
	unsigned long address = (unsigned long)code;
	struct debug_line_info lines[] = { { address, 7, "script.x" },
					   { address + 5, 9, "script.x" } };
	check(op_write_native_code(handle, "first_code", address, code, SLOT) == 0);
	check(op_write_debug_line_info(handle, code, 2, lines) == 0);
	run(code, 400);
	check(op_unload_native_code(handle, address) == 0);
	check(op_write_native_code(handle, "second_code", address, NULL, SLOT) == 0);
	run(code, 200);
	check(op_close_agent(handle) == 0);
}
#endif

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*run)(void);
	} scenarios[] = {
		{ "late", late },     { "rewritten", rewritten },   { "reused", reused },
		{ "large", large },   { "recompiled", recompiled }, { "forked", forked },
		{ "frames", frames },
#ifdef WITH_AGENT
		{ "agent", agent },
#endif
	};
	memory = mmap(NULL, (size_t)SLOT_COUNT * SLOT, PROT_READ | PROT_WRITE | PROT_EXEC,
		      MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	printf("%d\n", getpid());
	fflush(stdout);
	for (size_t i = 0; i < sizeof(scenarios) / sizeof(*scenarios); i++)
		if (strcmp(argv[1], scenarios[i].name) == 0)
			scenarios[i].run();
	return 0;
}
