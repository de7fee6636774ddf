/* The CPU time that the kernel has charged to what is being recorded. */
#ifndef COLLECT_CPU_TIME_H
#define COLLECT_CPU_TIME_H

#include "collect/source/sampler.h"

/** In nanoseconds, counted from an arbitrary moment. */
struct cpu_time {
	int64_t user;
	int64_t kernel;
};

/** A process's children count once it has waited for them. Gives zeros if it cannot be known. */
struct opa_error *cpu_time_of(const struct target *target, struct cpu_time *ret);

#endif
