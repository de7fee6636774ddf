/* The registers of a thread in a ptrace stop. This is all that depends on the architecture. */
#ifndef COLLECT_SOURCE_TRACEE_H
#define COLLECT_SOURCE_TRACEE_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#define TRACEE_REGISTERS 34

/** As perf events give them: those in the mask, in order of their numbers. */
struct tracee_registers {
	uint64_t mask;
	uint64_t values[TRACEE_REGISTERS];
	size_t count;
	uint64_t program_counter;
	uint64_t stack_pointer;
	unsigned word_bits;
};

bool tracee_is_supported(void);

/**
 * Reads them. On x86, if the stop has made a system call fail with EINTR, arranges for it to be
 * restarted, unless a signal handler runs first and would have interrupted it anyway.
 */
bool tracee_inspect(pid_t tid, struct tracee_registers *ret);

#endif
