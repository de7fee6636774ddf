/* A thread in a ptrace stop: its registers, and making it run a system call of ours. */
#ifndef COLLECT_SOURCE_TRACEE_H
#define COLLECT_SOURCE_TRACEE_H

#include "common/error.h"

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#define TRACEE_REGISTERS 34

/** The general registers, as ptrace gives them. */
struct tracee_state {
	const struct register_set *set;
	union {
		uint64_t wide[TRACEE_REGISTERS];
		uint32_t narrow[TRACEE_REGISTERS];
	};
};

bool tracee_is_supported(void);

/** These fail if the thread has been killed, or is of an instruction set that is not known. */
bool tracee_get_state(pid_t tid, struct tracee_state *ret);
bool tracee_set_state(pid_t tid, const struct tracee_state *state);

/** As perf events give them: those in the mask, in order of their numbers. */
struct tracee_registers {
	uint64_t mask;
	uint64_t values[TRACEE_REGISTERS];
	size_t count;
	uint64_t program_counter;
	uint64_t stack_pointer;
	unsigned word_bits;
};

struct tracee_registers tracee_registers_in(const struct tracee_state *state);

/** The system calls that the tracer makes, and those that it looks after. */
enum tracee_call_kind {
	CALL_SIGACTION,
	CALL_TIMER_CREATE,
	CALL_TIMER_SETTIME,
	CALL_TIMER_DELETE,
	CALL_CLOSE,
	CALL_READ,
	CALL_WRITE,
	CALL_SENDTO,
	CALL_RECVFROM,
	CALL_GETRANDOM,
	CALL_OTHER,
};

struct tracee_call {
	enum tracee_call_kind kind;
	uint64_t arguments[4]; ///< Any others keep the values that their registers have.
};

/** An instruction in the thread's own code that makes a system call. */
struct call_site {
	uint64_t address; ///< 0 if there is none.
	const struct call_instruction *instruction;
};

/** Looks just before the program counter, and then in all of its mapping. */
struct opa_error *tracee_find_call_site(pid_t tid, const struct tracee_state *state,
					struct call_site *ret);

/** Changes @p state so that the thread's next instruction makes the call. */
void tracee_prepare_call(struct tracee_state *state, struct call_site site,
			 const struct tracee_call *call);

/** At the end of a system call: its value, or a negative errno. */
int64_t tracee_result(const struct tracee_state *state);
void tracee_set_result(struct tracee_state *state, int64_t result);

/** The call that a signal has stopped the thread at the end of. Only x86 still shows it. */
bool tracee_ending_call(const struct tracee_state *state, struct tracee_call *ret);

#endif
