/* Stepping out of the code of JIT compilers, which has no unwind tables. */
#include "track/jit.h"
#include "track/walk.h"

enum {
	WORD = 8,
	STACK_ALIGNMENT = 16,
	/** Python allocates its stubs in blocks of this size. */
	PYTHON_STUB_BLOCK = 64 << 10,
	/** Where a frame of HotSpot's interpreter keeps these, below its frame pointer. */
	CALLER_STACK_SLOT = 1 * WORD,
	METHOD_SLOT = 3 * WORD,
};

struct jit_step {
	enum step_result result;
	bool has_frame_record;
	uint64_t address; ///< What the chain should have for the frame.
};

/** One step in progress. */
struct stepping {
	struct tasks *tasks;
	const address_space *space;
	const struct stack_copy *stack;
	struct frame_state *frame;
	struct jit_process *process;
	uint64_t stack_pointer;
};

static const struct layout_row *layout_at(struct jit_process *process, uint64_t address)
{
	const struct code_range *range = jit_find_code(&process, address);
	return range ? jit_code_layout(&process->code, range, address) : NULL;
}

static bool is_generated(const struct stepping *stepping, uint64_t address)
{
	const struct region *region = address_space_find(stepping->space, address);
	return region && region->kind == REGION_ANONYMOUS;
}

/** Steps over a frame whose return address lies @p distance bytes above the stack pointer. */
static enum step_result step_by_distance(const struct stepping *stepping, uint64_t distance,
					 bool saves_pointer, struct frame_state *ret)
{
	const struct architecture *architecture = stepping->stack->architecture;
	uint64_t slot = stepping->stack_pointer + distance;
	*ret = *stepping->frame;
	ret->interrupted = false;
	ret->known &= architecture->callee_saved | UINT32_C(1) << architecture->stack_pointer;
	ret->registers[architecture->stack_pointer] = slot + WORD;
	if (!stack_copy_read(stepping->stack, slot, &ret->program_counter))
		return STEP_BEYOND_COPY;
	if (saves_pointer && stack_copy_read(stepping->stack, slot - WORD,
					     &ret->registers[architecture->frame_pointer]))
		ret->known |= UINT32_C(1) << architecture->frame_pointer;
	return STEP_DONE;
}

/**
 * Whether a compiled method lies between the interpreter and the frame that its frame pointer
 * gives. That is so while the interpreter enters or leaves a method that compiled code called.
 */
static bool passes_over_compiled_code(const struct stepping *stepping, uint64_t frame_pointer)
{
	uint64_t word;
	for (uint64_t at = stepping->stack_pointer;
	     at < frame_pointer && stack_copy_read(stepping->stack, at, &word); at += WORD) {
		if (!is_generated(stepping, word))
			continue;
		const struct layout_row *row = layout_at(stepping->process, word);
		if (!row || row->layout != LAYOUT_INTERPRETER)
			return true;
	}
	return false;
}

static void step_from_interpreter(const struct stepping *stepping, struct jit_step *ret)
{
	const struct architecture *architecture = stepping->stack->architecture;
	struct frame_state *frame = stepping->frame;
	if (!frame_knows(frame, architecture->frame_pointer))
		return;
	uint64_t base = frame->registers[architecture->frame_pointer], method = 0, caller_stack = 0;
	stack_copy_read(stepping->stack, base - METHOD_SLOT, &method);
	stack_copy_read(stepping->stack, base - CALLER_STACK_SLOT, &caller_stack);
	uint64_t address = INTERPRETED_START + method % INTERPRETED_SIZE;
	struct jit_process *owner = stepping->process;
	bool is_known = caller_stack > base && jit_find_code(&owner, address);
	if (frame->interrupted && (!is_known || passes_over_compiled_code(stepping, base)))
		return;

	// The method has two addresses, since a reader looks one byte before a return address.
	if (is_known)
		ret->address = address + 1;
	ret->has_frame_record = stepping->process->keeps_frame_pointers;
	ret->result = step_by_frame_pointer(stepping->stack, frame);
	// The interpreter extends its caller's frame with the method's local variables.
	if (ret->result == STEP_DONE && caller_stack > base)
		frame->registers[architecture->stack_pointer] = caller_stack;
}

static void step_in_jvm(const struct stepping *stepping, struct jit_step *ret)
{
	struct frame_state *frame = stepping->frame, caller;
	bool keeps_pointers = stepping->process->keeps_frame_pointers;
	const struct layout_row *row =
		layout_at(stepping->process, frame->program_counter - !frame->interrupted);
	uint32_t layout = row ? row->layout : LAYOUT_UNKNOWN;
	if (layout == LAYOUT_CALL_SITES)
		layout = frame->interrupted ? LAYOUT_UNKNOWN : LAYOUT_BODY;
	if (layout == LAYOUT_INTERPRETER)
		return step_from_interpreter(stepping, ret);

	// A stub whose layout is unknown may have no frame, unless it has called something.
	bool has_set_pointer =
		!row || layout == LAYOUT_BODY || (layout == LAYOUT_UNKNOWN && !frame->interrupted);
	if (layout == LAYOUT_FRAME_POINTER || (keeps_pointers && has_set_pointer)) {
		ret->has_frame_record = keeps_pointers;
		ret->result = step_by_frame_pointer(stepping->stack, frame);
		return;
	}
	if (layout == LAYOUT_UNKNOWN || !stepping->stack_pointer)
		return;
	ret->result =
		step_by_distance(stepping, row->distance, layout != LAYOUT_RETURN_ADDRESS, &caller);
	// Only generated code calls these. Anything else means that the stack pointer has moved.
	if (ret->result == STEP_DONE && !is_generated(stepping, caller.program_counter))
		ret->result = STEP_FAILED;
	if (ret->result == STEP_DONE)
		*frame = caller;
}

static struct opa_error *is_in_python(const struct stepping *stepping, uint64_t address, bool *ret)
{
	struct region *region = address_space_find(stepping->space, address);
	opa_index row = 0;
	if (region && region->kind == REGION_IMAGE)
		TRY(tasks_image_row(stepping->tasks, region, &row));
	const struct opa_profile *profile = stepping->tasks->profile;
	struct opa_bytes name =
		bytes_base_name(opa_text_get(profile, opa_images(profile)[row].path));
	*ret = bytes_start_with(name, "python") || bytes_start_with(name, "libpython");
	return NULL;
}

/**
 * `python -X perf` calls each function through a stub, which moves the stack pointer by one word
 * and, before 3.14, keeps no frame pointer. Its name may not be known yet, or ever.
 */
static struct opa_error *step_from_python_stub(const struct stepping *stepping,
					       struct jit_step *ret, bool *is_stub)
{
	const struct architecture *architecture = stepping->stack->architecture;
	struct frame_state *frame = stepping->frame, caller;
	uint64_t address = frame->program_counter - !frame->interrupted;
	struct jit_process *owner = stepping->process;
	const struct code_range *range = jit_find_code(&owner, address);
	const struct region *region = address_space_find(stepping->space, address);
	bool has_frame_record =
		frame_knows(frame, architecture->frame_pointer) &&
		frame->registers[architecture->frame_pointer] == stepping->stack_pointer;
	*is_stub = false;
	if (has_frame_record || (range ? !bytes_start_with(range->name, "py::")
				       : (region->end - region->start) % PYTHON_STUB_BLOCK))
		return NULL;

	uint64_t distance = stepping->stack_pointer % STACK_ALIGNMENT ? 0 : WORD;
	ret->result = step_by_distance(stepping, distance, false, &caller);
	*is_stub = range;
	if (!range && ret->result == STEP_DONE)
		TRY(is_in_python(stepping, caller.program_counter, is_stub));
	if (*is_stub && ret->result == STEP_DONE)
		*frame = caller;
	return NULL;
}

static struct opa_error *take_step(struct tasks *tasks, const address_space *space,
				   const struct stack_copy *stack, struct frame_state *frame,
				   struct jit_step *ret)
{
	const struct architecture *architecture = stack->architecture;
	struct stepping stepping = { tasks, space, stack, frame, NULL, 0 };
	bool is_x86_64 =
		architecture->word_size == WORD && architecture->link_register == NO_REGISTER;
	if (is_x86_64 && frame_knows(frame, architecture->stack_pointer))
		stepping.stack_pointer = frame->registers[architecture->stack_pointer];
	*ret = (struct jit_step){ .result = STEP_FAILED, .address = frame->program_counter };
	if (tasks->jit)
		TRY(jit_sampled_process(tasks->jit, tasks->jit->pid, &stepping.process));

	if (stepping.process && stepping.process->is_jvm) {
		step_in_jvm(&stepping, ret);
		tasks->jit->cut_jvm_samples += ret->result == STEP_FAILED &&
					       !stepping.process->keeps_frame_pointers &&
					       !stepping.process->code.layouts.count;
		return NULL;
	}
	bool is_stub = false;
	if (stepping.stack_pointer)
		TRY(step_from_python_stub(&stepping, ret, &is_stub));
	ret->has_frame_record = !is_stub;
	if (!is_stub)
		ret->result = step_by_frame_pointer(stack, frame);
	return NULL;
}

struct opa_error *step_in_generated_code(struct walk *walk, enum step_result *ret)
{
	struct jit_step step;
	TRY(take_step(walk->tasks, walk->space, &walk->stack, &walk->frame, &step));
	walk->chain->items[walk->chain->count - 1] = step.address;
	walk->has_frame_record = step.has_frame_record;
	*ret = step.result;
	return NULL;
}
