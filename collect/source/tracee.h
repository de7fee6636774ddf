/* The registers of a thread in a ptrace stop. This is all that depends on the architecture. */
#ifndef COLLECT_SOURCE_TRACEE_H
#define COLLECT_SOURCE_TRACEE_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#if defined(__x86_64__)
#define TRACEE_SUPPORTED true
#else
#define TRACEE_SUPPORTED false
#endif

/** In the order of perf events, from register 0 on. */
struct tracee_registers {
	uint64_t values[24];
	uint64_t program_counter;
	uint64_t stack_pointer;
	unsigned word_bits;
};

/**
 * Reads them. If the stop has made a system call fail with EINTR, arranges for it to be restarted,
 * unless a signal handler runs first and would have interrupted it anyway.
 */
bool tracee_inspect(pid_t tid, struct tracee_registers *ret);

#endif
