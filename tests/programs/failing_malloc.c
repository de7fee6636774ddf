/*
 * For LD_PRELOAD: fails allocation number $FAIL_AT. At exit, writes to $FAIL_REPORT how many were
 * asked for, and how many blocks are still held.
 */
#include <errno.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

// NOLINTBEGIN(bugprone-reserved-identifier, readability-inconsistent-declaration-parameter-name)
void *__libc_malloc(size_t size);
void *__libc_calloc(size_t count, size_t size);
void *__libc_realloc(void *block, size_t size);
void *__libc_memalign(size_t alignment, size_t size);
void __libc_free(void *block);
void __libc_freeres(void);

static long fail_at;
static atomic_long asked, held;
static pid_t process;
static const char *report;

static bool fails(void)
{
	if (!report || ++asked != fail_at || getpid() != process)
		return false;
	errno = ENOMEM;
	return true;
}

static void *counted(void *block)
{
	held += block != NULL;
	return block;
}

void *malloc(size_t size)
{
	return fails() ? NULL : counted(__libc_malloc(size));
}

void *calloc(size_t count, size_t size)
{
	return fails() ? NULL : counted(__libc_calloc(count, size));
}

void *aligned_alloc(size_t alignment, size_t size)
{
	return fails() ? NULL : counted(__libc_memalign(alignment, size));
}

void *realloc(void *block, size_t size)
{
	if (!block)
		return malloc(size);
	if (!size) {
		free(block);
		return NULL;
	}
	return fails() ? NULL : __libc_realloc(block, size);
}

void free(void *block)
{
	held -= block != NULL;
	__libc_free(block);
}

__attribute__((constructor)) static void begin(void)
{
	fail_at = strtol(getenv("FAIL_AT") ?: "0", NULL, 10);
	process = getpid();
	report = getenv("FAIL_REPORT");
	unsetenv("LD_PRELOAD");
}

__attribute__((destructor)) static void end(void)
{
	fail_at = 0;
	int fd = report ? open(report, O_WRONLY | O_CREAT | O_TRUNC, 0600) : -1;
	long all = asked;
	// These free what the C library holds for itself.
	setbuf(stdout, NULL);
	setbuf(stderr, NULL);
	__libc_freeres();
	dprintf(fd, "%ld %ld\n", all, (long)held);
}
// NOLINTEND(bugprone-reserved-identifier, readability-inconsistent-declaration-parameter-name)
