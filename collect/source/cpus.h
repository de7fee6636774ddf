/* Lists of CPUs, and the PMU that each has where a processor has two types of core. */
#ifndef COLLECT_SOURCE_CPUS_H
#define COLLECT_SOURCE_CPUS_H

#include "common/bytes.h"
#include "common/vector.h"

#define PMU_FOLDER "/sys/bus/event_source/devices"

/** Appends the CPUs of a list such as "0-3,8". */
struct opa_error *cpus_parse(struct opa_bytes list, u32_vector *cpus);

bool cpus_include(const u32_vector *cpus, uint32_t cpu);

/** The type number of the PMU under @p folder that serves @p cpu alone of the core types, or 0. */
struct opa_error *cpus_hybrid_pmu(const char *folder, uint32_t cpu, uint32_t *ret);

#endif
