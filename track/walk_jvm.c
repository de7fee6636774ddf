/*
 * Stepping out of HotSpot's code. Its compilers use the frame pointer as an ordinary register
 * unless they are told not to, so the agent gives the layout of each piece of code's frame.
 */
#include "track/jit.h"
#include "track/walk.h"

enum {
	WORD = 8,
	FRAME_ALIGNMENT = 16,
	/** Where a frame of the interpreter keeps these, below its frame pointer. */
	CALLER_STACK_SLOT = 1 * WORD,
	METHOD_SLOT = 3 * WORD,
};

static const struct layout_row *layout_at(struct jit_process *jvm, uint64_t address)
{
	const struct code_range *range = jit_find_code(&jvm, address);
	return range ? jit_code_layout(&jvm->code, range, address) : NULL;
}

static bool is_generated(const struct walk *walk, uint64_t address)
{
	const struct region *region = address_space_find(walk->space, address);
	return region && region->kind == REGION_ANONYMOUS;
}

/**
 * Whether the frame pointer leads to the current frame's own caller. A frame that it passed over
 * would have left a return address below it; the interpreter's own may lie there anyway.
 */
static bool pointer_skips_nothing(const struct walk *walk, struct jit_process *jvm)
{
	unsigned pointer = walk->stack.architecture->frame_pointer;
	uint64_t at = walk_x86_64_stack_pointer(walk), word;
	if (!at || !frame_knows(&walk->frame, pointer) || walk->frame.registers[pointer] < at)
		return false;
	for (; at < walk->frame.registers[pointer]; at += WORD) {
		if (!stack_copy_read(&walk->stack, at, &word))
			return false;
		if (!is_generated(walk, word))
			continue;
		const struct layout_row *row = layout_at(jvm, word);
		if (!row || row->layout != LAYOUT_INTERPRETER)
			return false;
	}
	return true;
}

static enum step_result step_from_interpreter(struct walk *walk, struct jit_process *jvm)
{
	const struct architecture *architecture = walk->stack.architecture;
	struct frame_state *frame = &walk->frame;
	if (!frame_knows(frame, architecture->frame_pointer))
		return STEP_FAILED;
	uint64_t base = frame->registers[architecture->frame_pointer], method = 0, caller_stack = 0;
	stack_copy_read(&walk->stack, base - METHOD_SLOT, &method);
	stack_copy_read(&walk->stack, base - CALLER_STACK_SLOT, &caller_stack);
	uint64_t address = INTERPRETED_START + method % INTERPRETED_SIZE;
	struct jit_process *owner = jvm;
	bool is_known = caller_stack > base && jit_find_code(&owner, address);
	// While a method is being entered or left, the frame pointer is some caller's.
	if (frame->interrupted && (!is_known || !pointer_skips_nothing(walk, jvm)))
		return STEP_FAILED;

	// The method has two addresses, since a reader looks one byte before a return address.
	if (is_known)
		walk->chain->items[walk->chain->count - 1] = address + 1;
	enum step_result result = step_by_frame_pointer(&walk->stack, frame);
	// The interpreter extends its caller's frame with the method's local variables.
	if (result == STEP_DONE && caller_stack > base)
		frame->registers[architecture->stack_pointer] = caller_stack;
	return result;
}

/** A method's frame is aligned. A leaf that has none, or none yet, has its caller on top. */
static bool step_from_frameless(struct walk *walk)
{
	struct frame_state caller;
	if (!walk->frame.interrupted || walk_x86_64_stack_pointer(walk) % FRAME_ALIGNMENT == 0 ||
	    walk_over_frame(walk, 0, false, &caller) != STEP_DONE ||
	    !is_generated(walk, caller.program_counter))
		return false;
	walk->frame = caller;
	return true;
}

/** For code that the agent has not described, or has yet to. */
static enum step_result step_without_layout(struct walk *walk, struct jit_process *jvm)
{
	bool keeps_pointers = jvm->frame_pointers == JVM_KEEPS_POINTERS;
	if (keeps_pointers && step_from_frameless(walk))
		return STEP_DONE;
	if (keeps_pointers || pointer_skips_nothing(walk, jvm))
		return step_by_frame_pointer(&walk->stack, &walk->frame);
	walk->tasks->jit->jvm_samples[jvm->frame_pointers] += !jvm->code.layouts.count;
	return STEP_FAILED;
}

static enum step_result step_by_layout(struct walk *walk, const struct layout_row *row)
{
	struct frame_state caller;
	enum step_result result =
		walk_over_frame(walk, row->distance, row->layout != LAYOUT_RETURN_ADDRESS, &caller);
	// Only generated code calls these. Anything else means that the stack pointer has moved.
	if (result == STEP_DONE && !is_generated(walk, caller.program_counter))
		return STEP_FAILED;
	if (result == STEP_DONE)
		walk->frame = caller;
	return result;
}

enum step_result step_in_jvm(struct walk *walk, struct jit_process *jvm)
{
	bool keeps_pointers = jvm->frame_pointers == JVM_KEEPS_POINTERS;
	const struct layout_row *row = layout_at(jvm, walk_address(walk));
	walk->has_frame_record = keeps_pointers;
	if (!row)
		return step_without_layout(walk, jvm);
	if (row->layout == LAYOUT_INTERPRETER)
		return step_from_interpreter(walk, jvm);

	// A stub whose layout is unknown may have no frame, unless it has called something.
	bool is_vague = row->layout == LAYOUT_UNKNOWN || row->layout == LAYOUT_CALL_SITES;
	if (is_vague && walk->frame.interrupted)
		return STEP_FAILED;
	if (row->layout == LAYOUT_FRAME_POINTER ||
	    (keeps_pointers && (is_vague || row->layout == LAYOUT_BODY)))
		return step_by_frame_pointer(&walk->stack, &walk->frame);
	walk->has_frame_record = false;
	return row->layout == LAYOUT_UNKNOWN ? STEP_FAILED : step_by_layout(walk, row);
}
