#include "collect/cpu_time.h"

#include "common/input.h"
#include "track/task_files.h"

#include <sys/resource.h>

enum {
	/** Fields of /proc/PID/stat, counting from the state. */
	STAT_USER = 11,
	STAT_KERNEL,
	STAT_CHILDREN_USER,
	STAT_CHILDREN_KERNEL,
};

static int64_t from_ticks(struct opa_bytes field)
{
	uint64_t ticks;
	return parse_number(field, 10, &ticks)
		       ? (int64_t)ticks * (NANOSECONDS_PER_SECOND / sysconf(_SC_CLK_TCK))
		       : 0;
}

static int64_t from_timeval(struct timeval time)
{
	return time.tv_sec * NANOSECONDS_PER_SECOND + time.tv_usec * INT64_C(1000);
}

static struct opa_error *add_process(pid_t pid, struct cpu_time *sum)
{
	AUTO_FREE char_vector text = { 0 };
	TRY(running_read((uint32_t)pid, "stat", &text));
	struct opa_bytes stat = bytes_in(&text), name;
	sum->user += from_ticks(running_stat_field(stat, STAT_USER, &name)) +
		     from_ticks(running_stat_field(stat, STAT_CHILDREN_USER, &name));
	sum->kernel += from_ticks(running_stat_field(stat, STAT_KERNEL, &name)) +
		       from_ticks(running_stat_field(stat, STAT_CHILDREN_KERNEL, &name));
	return NULL;
}

static struct opa_error *add_system(struct cpu_time *sum)
{
	AUTO_FREE char_vector text = { 0 };
	TRY(read_optional_file("/proc/stat", &text));
	// cpu user nice system idle iowait irq softirq
	struct cursor line = cursor_over(bytes_in(&text), false);
	int64_t fields[8];
	for (size_t i = 0; i < ARRAY_SIZE(fields); i++)
		fields[i] = from_ticks(cursor_field(&line));
	sum->user += fields[1] + fields[2];
	sum->kernel += fields[3] + fields[6] + fields[7];
	return NULL;
}

struct opa_error *cpu_time_of(const struct target *target, struct cpu_time *ret)
{
	*ret = (struct cpu_time){ 0 };
	if (target->cpus.count || target->cgroup)
		return NULL;
	if (target->kind == TARGET_SYSTEM)
		return add_system(ret);
	// A command that has been waited for has left /proc.
	struct rusage ended;
	if (target->kind == TARGET_COMMAND && getrusage(RUSAGE_CHILDREN, &ended) == 0)
		*ret = (struct cpu_time){ from_timeval(ended.ru_utime),
					  from_timeval(ended.ru_stime) };
	return add_process(target->pid, ret);
}
