/* For a preloaded library: passes each perf_event_open to its on_perf_open(). */
#include <dlfcn.h>
#include <linux/perf_event.h>
#include <stdarg.h>
#include <sys/syscall.h>
#include <unistd.h>

/** The arguments that follow the event's description. */
struct placement {
	long task, cpu, group, flags;
};

static long on_perf_open(const struct perf_event_attr *wanted, struct placement place);

static long (*real_syscall(void))(long, ...)
{
	return (long (*)(long, ...))dlsym(RTLD_NEXT, "syscall");
}

static long real_perf_open(struct perf_event_attr attr, struct placement place)
{
	return real_syscall()(SYS_perf_event_open, &attr, place.task, place.cpu, place.group,
			      place.flags);
}

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name)
long syscall(long number, ...)
{
	va_list list;
	va_start(list, number);
	void *first = va_arg(list, void *);
	long rest[5];
	for (int i = 0; i < 5; i++)
		rest[i] = va_arg(list, long);
	va_end(list);
	if (number == SYS_perf_event_open && first)
		return on_perf_open(first,
				    (struct placement){ rest[0], rest[1], rest[2], rest[3] });
	return real_syscall()(number, first, rest[0], rest[1], rest[2], rest[3], rest[4]);
}
