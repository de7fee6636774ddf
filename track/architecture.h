/* What unwinding needs to know about each instruction set. Registers are numbered as in DWARF. */
#ifndef TRACK_ARCHITECTURE_H
#define TRACK_ARCHITECTURE_H

#include "symbols/elf/unwind_table.h"

#define NO_REGISTER UINT8_MAX

/** Where the code that returns from a signal handler has no rule, the kernel's ABI gives one. */
struct signal_frame {
	const char *code;
	size_t code_size;
	/** These two count from the stack pointer there. The registers follow in order, from 0. */
	unsigned program_counter;
	unsigned registers;
	unsigned register_count;
};

struct architecture {
	const char *name;
	unsigned word_size;
	uint64_t address_mask; ///< Clears what may be in a return address's unused bits.
	bool signs_addresses;  ///< The bits above the kernel's width of address may hold a
			       ///< signature.

	uint8_t stack_pointer;
	uint8_t frame_pointer; ///< Points at its saved self, and the return address follows.
	uint8_t link_register; ///< Where a call leaves the return address; none if on the stack.
	uint32_t callee_saved; ///< By bit. Such a register with no rule keeps its value.
	int frame_address_to_stack_pointer; ///< What the caller's stack pointer is, without a rule.
	/** The caller's stack begins just above a saved frame pointer. */
	bool frame_record_is_topmost;
	struct signal_frame signal_frames[2]; ///< Unused ones are zero.

	uint8_t perf_program_counter; ///< These are numbered as in perf events.
	uint8_t perf_registers[UNWIND_REGISTERS];
};

/** The architecture of a process with this size of word, under a kernel with this `uname -m`. */
const struct architecture *architecture_find(struct opa_bytes machine, unsigned word_bits);

/** The bits of a return address that count, in a process with no code above @p highest_address. */
uint64_t architecture_address_mask(const struct architecture *architecture,
				   uint64_t highest_address);

/** The sample_regs_user that serves every process under that kernel; 0 if none can be unwound. */
uint64_t architecture_perf_mask(struct opa_bytes machine);

#endif
