/* The processors that OProfile knew. Sample files give only a number, which 1.0 reassigned. */
#ifndef IMPORT_OPROFILE_CPU_TYPES_H
#define IMPORT_OPROFILE_CPU_TYPES_H

#include <stdbool.h>
#include <stdint.h>

struct cpu_type {
	int old_number; ///< In OProfile 0.9.
	int number;	///< From 1.3 on.
	const char *name;
	const char *model;
};

/** The type that a sample file of @p version means by @p number, or NULL. */
const struct cpu_type *cpu_type_find(uint64_t version, uint64_t number);

/** False only if @p type, which may be NULL, is known not to run code for ELF's @p machine. */
bool cpu_type_runs(const struct cpu_type *type, unsigned machine);

#endif
