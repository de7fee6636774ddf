/* The CPU time that the kernel has charged to what is being recorded. */
#ifndef COLLECT_CPU_TIME_H
#define COLLECT_CPU_TIME_H

#include "collect/source/family.h"

/** Counted from an arbitrary moment. Gives zeros if it cannot be known. */
struct opa_error *cpu_time_of(const struct sampling *sampling, struct cpu_time *ret);

#endif
