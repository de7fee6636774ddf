/* One frame of a sampled thread, and the ways of stepping from it to its caller's. */
#ifndef TRACK_FRAME_STATE_H
#define TRACK_FRAME_STATE_H

#include "track/architecture.h"

/** The top of a thread's stack, as it was copied with the sample. */
struct stack_copy {
	const struct architecture *architecture;
	uint64_t address_mask; ///< For the return addresses in it.
	uint64_t address;
	struct cursor bytes;
};

/** Returns false if the word was not copied. */
bool stack_copy_read(const struct stack_copy *stack, uint64_t address, uint64_t *ret);

struct frame_state {
	uint64_t program_counter;
	bool interrupted; ///< The program counter is no return address.
	uint32_t known;	  ///< The registers whose values are, by bit.
	uint64_t registers[UNWIND_REGISTERS];
};

static inline bool frame_knows(const struct frame_state *frame, uint64_t number)
{
	return number < UNWIND_REGISTERS && frame->known >> number & 1;
}

enum step_result {
	STEP_DONE,
	STEP_OUTERMOST,	  ///< There is no caller.
	STEP_BEYOND_COPY, ///< The caller's address lies in a part of the stack that was not copied.
	STEP_OTHER_STACK, ///< It lies on another stack, which the frame pointer leads to.
	STEP_FAILED,
};

// Each of these changes @p frame only if it gives STEP_DONE.

enum step_result step_by_rule(const struct stack_copy *stack, const struct unwind_rule *rule,
			      struct frame_state *frame);

enum step_result step_by_frame_pointer(const struct stack_copy *stack, struct frame_state *frame);

/** For a frame of @p size bytes, whose return address lies where Go puts it. */
enum step_result step_by_frame_size(const struct stack_copy *stack, uint32_t size,
				    struct frame_state *frame);

enum step_result step_over_signal(const struct stack_copy *stack, const struct signal_frame *layout,
				  struct frame_state *frame);

/** For code that has done nothing since it was called. */
enum step_result step_from_entry(const struct stack_copy *stack, struct frame_state *frame);

/** Whether a rule finds its frame through the frame pointer, as the kernel's own walk does. */
bool rule_uses_frame_pointer(const struct architecture *architecture,
			     const struct unwind_rule *rule, const struct frame_state *frame);

/** The register that a rule's frame address counts from, or NO_REGISTER. */
uint64_t rule_base_register(const struct unwind_rule *rule);

/** Whether a rule is that of a function which keeps a frame record, whatever the registers hold. */
bool rule_keeps_frame_record(const struct architecture *architecture,
			     const struct unwind_rule *rule);

/** Whether a rule finds its frame through a register that a callee is free to change. */
bool rule_uses_scratch_register(const struct architecture *architecture,
				const struct unwind_rule *rule);

#endif
