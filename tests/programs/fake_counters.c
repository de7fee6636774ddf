/*
 * Preloaded, makes hardware counters out of the clock, and refuses them as the kernel's drivers do.
 * Each counter that is read, as a mere trial is not, is listed in ./opened. $COUNTERS names the
 * machine:
 *
 *   intel       precision up to 3 for cycles and instructions, and none for other events
 *   hybrid      likewise, but CPU 1 has precision up to 1 and no raw codes
 *   one-cluster only CPU 0 has counters
 *   smt-off     two more CPUs are configured, which are offline and so of no type
 *   offline     CPU 0 is offline
 *   amd         precision up to 2, but then nothing can be excluded
 *   apple       guests must be excluded
 *   no-exclude  nothing can be excluded
 *   old-arm     the kernel cannot be left out, while the user may not sample it
 *   arm         likewise, with the later error
 *   reserved    another program has the counters to itself
 *   shared      counters run for half of the time
 */
#include "on_perf_open.h"

#include <errno.h>
#include <linux/perf_event.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

static struct counter {
	bool is_open;
	bool is_listed;
	int cpu;
	struct perf_event_attr attr;
} counters[1024];

static bool machine_is(const char *name)
{
	return strcmp(getenv("COUNTERS") ?: "", name) == 0;
}

static long real_cpu_count(void)
{
	return ((long (*)(int))dlsym(RTLD_NEXT, "sysconf"))(_SC_NPROCESSORS_CONF);
}

long sysconf(int name)
{
	long value = ((long (*)(int))dlsym(RTLD_NEXT, "sysconf"))(name);
	return name == _SC_NPROCESSORS_CONF && machine_is("smt-off") ? value + 2 : value;
}

static int precision_refusal(const struct perf_event_attr *attr, int cpu)
{
	if (machine_is("amd"))
		return attr->precise_ip > 2 ? EOPNOTSUPP : attr->exclude_guest ? EINVAL : 0;
	if (!machine_is("intel") && !machine_is("hybrid"))
		return EOPNOTSUPP;
	if (machine_is("hybrid") && cpu == 1 && attr->precise_ip > 1)
		return EOPNOTSUPP;
	return attr->type == PERF_TYPE_HARDWARE && attr->config <= PERF_COUNT_HW_INSTRUCTIONS
		       ? 0
		       : EINVAL;
}

static int driver_refusal(const struct perf_event_attr *attr, int cpu)
{
	bool excludes_mode = attr->exclude_kernel || attr->exclude_user || attr->exclude_hv;
	if ((machine_is("smt-off") && cpu >= real_cpu_count()) ||
	    (machine_is("one-cluster") && cpu > 0) ||
	    (machine_is("hybrid") && cpu == 1 && attr->type == PERF_TYPE_RAW))
		return ENOENT;
	if (machine_is("reserved"))
		return EBUSY;
	if ((machine_is("apple") && !attr->exclude_guest) || (machine_is("arm") && excludes_mode))
		return EOPNOTSUPP;
	if (machine_is("old-arm") && excludes_mode)
		return EPERM;
	if (machine_is("no-exclude") && (excludes_mode || attr->exclude_guest))
		return EINVAL;
	return attr->precise_ip ? precision_refusal(attr, cpu) : 0;
}

static bool is_hardware(const struct perf_event_attr *attr)
{
	return attr->type != PERF_TYPE_SOFTWARE;
}

static int refusal(const struct perf_event_attr *attr, int cpu)
{
	if ((machine_is("arm") || machine_is("old-arm")) && !attr->exclude_kernel)
		return EACCES;
	if (machine_is("offline") && cpu == 0)
		return ENODEV;
	return is_hardware(attr) ? driver_refusal(attr, cpu) : 0;
}

static long on_perf_open(const struct perf_event_attr *wanted, struct placement place)
{
	errno = refusal(wanted, (int)place.cpu);
	if (errno)
		return -1;
	struct perf_event_attr attr = *wanted;
	attr.type = PERF_TYPE_SOFTWARE;
	attr.config = is_hardware(wanted) ? PERF_COUNT_SW_CPU_CLOCK : attr.config;
	long fd = real_perf_open(attr, place);
	if (fd >= 0 && fd < (long)(sizeof(counters) / sizeof(*counters)))
		counters[fd] =
			(struct counter){ is_hardware(wanted), false, (int)place.cpu, *wanted };
	return fd;
}

static struct counter *counter_of(int fd)
{
	bool is_known = fd >= 0 && fd < (int)(sizeof(counters) / sizeof(*counters));
	return is_known && counters[fd].is_open ? &counters[fd] : NULL;
}

int close(int fd)
{
	if (counter_of(fd))
		counter_of(fd)->is_open = false;
	return (int)syscall(SYS_close, fd);
}

static void list_counter(struct counter *counter)
{
	const struct perf_event_attr *attr = &counter->attr;
	FILE *list = fopen("opened", "a");
	fprintf(list, "cpu=%d config=%llx precision=%d modes=%s%s guests=%s\n", counter->cpu,
		attr->config, (int)attr->precise_ip, attr->exclude_user ? "" : "u",
		attr->exclude_kernel ? "" : "k", attr->exclude_guest ? "no" : "yes");
	fclose(list);
	counter->is_listed = true;
}

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name)
ssize_t read(int fd, void *buffer, size_t size)
{
	ssize_t result = syscall(SYS_read, fd, buffer, size);
	struct counter *counter = counter_of(fd);
	if (counter && !counter->is_listed)
		list_counter(counter);
	if (counter && result > 0 && machine_is("shared"))
		((uint64_t *)buffer)[2] /= 2;
	return result;
}
