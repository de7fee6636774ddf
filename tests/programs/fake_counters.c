/*
 * Preloaded, makes hardware counters out of the clock, with the fault that $COUNTERS names:
 * "shared", they run for half of the time; "no-modes", they cannot leave the kernel out, while
 * the user may not sample it; "offline", CPU 0 is.
 */
#include <dlfcn.h>
#include <errno.h>
#include <linux/perf_event.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

static bool is_counter[1024];

static bool has_fault(const char *name)
{
	return strcmp(getenv("COUNTERS") ?: "", name) == 0;
}

static int refusal(const struct perf_event_attr *attr, int cpu)
{
	if (has_fault("offline") && cpu == 0)
		return ENODEV;
	if (has_fault("no-modes") && !attr->exclude_kernel)
		return EACCES;
	return has_fault("no-modes") && attr->type == PERF_TYPE_HARDWARE ? EPERM : 0;
}

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name)
long syscall(long number, ...)
{
	long (*real)(long, ...) = (long (*)(long, ...))dlsym(RTLD_NEXT, "syscall");
	va_list list;
	va_start(list, number);
	void *first = va_arg(list, void *);
	long rest[5];
	for (int i = 0; i < 5; i++)
		rest[i] = va_arg(list, long);
	va_end(list);
	if (number != SYS_perf_event_open)
		return real(number, first, rest[0], rest[1], rest[2], rest[3], rest[4]);

	struct perf_event_attr attr = *(struct perf_event_attr *)first;
	errno = refusal(&attr, (int)rest[1]);
	if (errno)
		return -1;
	bool is_hardware = attr.type == PERF_TYPE_HARDWARE;
	attr.type = PERF_TYPE_SOFTWARE;
	attr.config = is_hardware ? PERF_COUNT_SW_CPU_CLOCK : attr.config;
	long fd = real(number, &attr, rest[0], rest[1], rest[2], rest[3]);
	if (fd >= 0 && fd < (long)sizeof(is_counter))
		is_counter[fd] = is_hardware;
	return fd;
}

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name)
ssize_t read(int fd, void *buffer, size_t size)
{
	ssize_t result = syscall(SYS_read, fd, buffer, size);
	if (result > 0 && fd < (int)sizeof(is_counter) && is_counter[fd] && has_fault("shared"))
		((uint64_t *)buffer)[2] /= 2;
	return result;
}
