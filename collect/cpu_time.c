#include "collect/cpu_time.h"

#include "common/input.h"

static int64_t from_ticks(struct opa_bytes field)
{
	uint64_t ticks;
	return parse_number(field, 10, &ticks)
		       ? (int64_t)ticks * (NANOSECONDS_PER_SECOND / sysconf(_SC_CLK_TCK))
		       : 0;
}

static struct opa_error *read_system(struct cpu_time *ret)
{
	AUTO_FREE char_vector text = { 0 };
	TRY(read_optional_file("/proc/stat", &text));
	// cpu user nice system idle iowait irq softirq
	struct cursor line = cursor_over(bytes_in(&text), false);
	int64_t fields[8];
	for (size_t i = 0; i < ARRAY_SIZE(fields); i++)
		fields[i] = from_ticks(cursor_field(&line));
	*ret = (struct cpu_time){ fields[1] + fields[2], fields[3] + fields[6] + fields[7] };
	return NULL;
}

struct opa_error *cpu_time_of(const struct sampling *sampling, struct cpu_time *ret)
{
	*ret = (struct cpu_time){ 0 };
	if (sampling->target.cpus.count || sampling->target.cgroup)
		return NULL;
	if (!sampling->family)
		return read_system(ret);
	TRY(family_measure(sampling->family));
	*ret = sampling->family->charged;
	return NULL;
}
