/* What an unwinder can learn from instructions: where calls are, and how a frame was made. */
#ifndef SYMBOLS_ELF_FRAME_CODE_H
#define SYMBOLS_ELF_FRAME_CODE_H

#include "symbols/elf/unwind_table.h"

enum call_kind {
	CALL_UNKNOWN, ///< This architecture's calls are not decoded, or the code is not at hand.
	CALL_NONE,
	CALL_INDIRECT,
	CALL_DIRECT,
};

struct call {
	enum call_kind kind;
	int32_t distance; ///< From the return address to a direct call's target.
};

/** The call that ends where @p code does. Other instructions may happen to look like one. */
struct call decode_call(unsigned machine, struct code_sample code);

/** Whether @p code is where glibc or Boost.Context makes a fiber's first function return to. */
bool code_ends_fiber(unsigned machine, struct code_sample code);

/**
 * Finds the next direct call, or jump, in x86 @p code, and moves past its first byte. Gives the
 * distance from there. It goes by bytes and not by instructions, so check the target.
 */
bool next_branch(struct cursor *code, bool is_call, int32_t *ret);

enum frame_pointer_use {
	FRAME_POINTER_MAYBE, ///< Some of the function may run with it set.
	FRAME_POINTER_SET,
	FRAME_POINTER_UNSET,
	FRAME_POINTER_CLEARED, ///< As the code at the root of a thread does.
};

/** A frame, as far as its function's first instructions show it. Has no padding. */
struct frame_guess {
	uint64_t start; ///< The function's offsets in its file.
	uint64_t end;
	enum frame_pointer_use frame_pointer;
	uint32_t may_be_larger;	 ///< Later code moves the stack pointer too.
	struct unwind_rule rule; ///< Has no operations if it is not known.
};

/** Completes @p guess for the instruction at @p offset. @p code is the function, or its start. */
void guess_frame(unsigned machine, struct opa_bytes code, uint64_t offset,
		 struct frame_guess *guess);

/** The first constant that x86 @p code takes from the stack pointer, or 0. It goes by bytes. */
uint64_t first_stack_reservation(unsigned machine, struct opa_bytes code);

#endif
