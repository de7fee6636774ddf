/* Lists of CPUs, and the PMU that each has where a processor has two types of core. */
#ifndef COLLECT_SOURCE_CPUS_H
#define COLLECT_SOURCE_CPUS_H

#include "common/bytes.h"
#include "common/vector.h"

#define PMU_FOLDER "/sys/bus/event_source/devices"

/** Appends the CPUs of a list such as "0-3,8". */
struct opa_error *cpus_parse(struct opa_bytes list, u32_vector *cpus);

bool cpus_include(const u32_vector *cpus, uint32_t cpu);

/** One more than the highest number that a CPU of this machine can have, online or not. */
uint32_t cpus_possible(void);

uint32_t cpus_count_online(void);

/** True also if the kernel does not say. */
bool cpus_is_online(uint32_t cpu);

/**
 * Gives "NAME=CPUS" for each PMU under @p folder, with spaces between, if more than one lists its
 * CPUs, as they do where cores differ. Otherwise @p ret is left empty.
 */
struct opa_error *cpus_core_types(const char *folder, char_vector *ret);

/** Whether the kernel has hardware counters, whether or not this user may use them. */
bool cpus_have_counters(const char *folder);

/** The type number of the PMU under @p folder that serves @p cpu alone of the core types, or 0. */
struct opa_error *cpus_hybrid_pmu(const char *folder, uint32_t cpu, uint32_t *ret);

#endif
