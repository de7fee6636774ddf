/* Stepping out of the code of JIT compilers, which has no unwind tables. */
#include "track/jit.h"
#include "track/walk.h"

enum {
	WORD = 8,
	STACK_ALIGNMENT = 16,
	/** Python allocates its stubs in blocks of this size. */
	PYTHON_STUB_BLOCK = 64 << 10,
	/** How far above the stack pointer a return address is looked for. */
	MAX_SEARCHED_BYTES = 256,
};

uint64_t walk_x86_64_stack_pointer(const struct walk *walk)
{
	const struct architecture *architecture = walk->stack.architecture;
	bool is_x86_64 =
		architecture->word_size == WORD && architecture->link_register == NO_REGISTER;
	return is_x86_64 && frame_knows(&walk->frame, architecture->stack_pointer)
		       ? walk->frame.registers[architecture->stack_pointer]
		       : 0;
}

enum step_result walk_over_frame(const struct walk *walk, uint64_t distance, bool saves_pointer,
				 struct frame_state *ret)
{
	const struct architecture *architecture = walk->stack.architecture;
	uint64_t stack_pointer = walk_x86_64_stack_pointer(walk), slot = stack_pointer + distance;
	if (!stack_pointer)
		return STEP_FAILED;
	*ret = walk->frame;
	ret->interrupted = false;
	ret->known &= architecture->callee_saved | UINT32_C(1) << architecture->stack_pointer;
	ret->registers[architecture->stack_pointer] = slot + WORD;
	if (!stack_copy_read(&walk->stack, slot, &ret->program_counter))
		return STEP_BEYOND_COPY;
	if (saves_pointer && stack_copy_read(&walk->stack, slot - WORD,
					     &ret->registers[architecture->frame_pointer]))
		ret->known |= UINT32_C(1) << architecture->frame_pointer;
	return STEP_DONE;
}

static uint64_t frame_pointer_of(const struct walk *walk)
{
	unsigned pointer = walk->stack.architecture->frame_pointer;
	return frame_knows(&walk->frame, pointer) ? walk->frame.registers[pointer] : 0;
}

static struct opa_error *is_in_python(const struct walk *walk, uint64_t address, bool *ret)
{
	struct region *region = address_space_find(walk->space, address);
	opa_index row = 0;
	if (region && region->kind == REGION_IMAGE)
		TRY(tasks_image_row(walk->tasks, region, &row));
	const struct opa_profile *profile = walk->tasks->profile;
	struct opa_bytes name =
		bytes_base_name(opa_text_get(profile, opa_images(profile)[row].path));
	*ret = bytes_start_with(name, "python") || bytes_start_with(name, "libpython");
	return NULL;
}

/**
 * `python -X perf` calls each function through a stub, which moves the stack pointer by one word
 * and, before 3.14, keeps no frame pointer. Its name may not be known yet, or ever.
 */
static struct opa_error *step_from_python_stub(struct walk *walk, struct jit_process *process,
					       bool *is_stub, enum step_result *ret)
{
	uint64_t stack_pointer = walk_x86_64_stack_pointer(walk);
	const struct code_range *range = jit_find_code(&process, walk_address(walk));
	const struct region *region = address_space_find(walk->space, walk_address(walk));
	bool may_be_stub = range ? bytes_start_with(range->name, "py::")
				 : (region->end - region->start) % PYTHON_STUB_BLOCK == 0;
	*is_stub = false;
	if (!stack_pointer || frame_pointer_of(walk) == stack_pointer || !may_be_stub)
		return NULL;

	struct frame_state caller;
	*ret = walk_over_frame(walk, stack_pointer % STACK_ALIGNMENT ? 0 : WORD, false, &caller);
	*is_stub = range;
	if (!range && *ret == STEP_DONE)
		TRY(is_in_python(walk, caller.program_counter, is_stub));
	if (*is_stub && *ret == STEP_DONE)
		walk->frame = caller;
	return NULL;
}

/**
 * Looks below the frame pointer for where a compiled program called generated code. Such a call
 * is indirect, and leaves its return address halfway between two aligned ones.
 */
static struct opa_error *find_native_call(const struct walk *walk, bool *found, uint64_t *distance)
{
	uint64_t start = walk_x86_64_stack_pointer(walk), pointer = frame_pointer_of(walk), word;
	uint64_t end = start + MAX_SEARCHED_BYTES;
	if (pointer >= start && pointer < end)
		end = pointer;
	*found = false;
	for (uint64_t at = start | WORD;
	     start && !*found && at < end && stack_copy_read(&walk->stack, at, &word);
	     at += STACK_ALIGNMENT) {
		struct code_point caller;
		TRY(walk_find(walk, word, true, &caller));
		*found = caller.kind == CODE_RULED && caller.call.kind == CALL_INDIRECT;
		*distance = at - start;
	}
	return NULL;
}

/**
 * Most JITs keep frame pointers. Code that keeps none leaves some caller's there, which would
 * skip frames: that shows where the pointer leads to a compiled program, or to nothing.
 */
static struct opa_error *step_by_checked_pointer(struct walk *walk, enum step_result *ret)
{
	struct frame_state caller = walk->frame;
	struct code_point point = { .kind = CODE_UNREADABLE };
	*ret = step_by_frame_pointer(&walk->stack, &caller);
	if (*ret == STEP_DONE)
		TRY(walk_find(walk, caller.program_counter, true, &point));
	bool has_other_caller = false, called_other = false;
	uint64_t distance = 0;
	if (point.kind == CODE_RULED || point.kind == CODE_UNREADABLE)
		TRY(find_native_call(walk, &has_other_caller, &distance));
	if (point.kind == CODE_RULED)
		TRY(walk_called_other_code(walk, caller.program_counter, &called_other));

	walk->has_frame_record = !has_other_caller;
	// Only a leaf that has pushed nothing is sure to have its caller's registers still.
	if (has_other_caller && walk->frame.interrupted && !distance)
		*ret = walk_over_frame(walk, 0, false, &caller);
	else if (has_other_caller || called_other || *ret == STEP_OUTERMOST)
		*ret = STEP_FAILED;
	if (*ret == STEP_DONE)
		walk->frame = caller;
	return NULL;
}

struct opa_error *step_in_generated_code(struct walk *walk, enum step_result *ret)
{
	struct jit *jit = walk->tasks->jit;
	struct jit_process *process = NULL;
	if (jit)
		TRY(jit_sampled_process(jit, jit->pid, &process));
	if (process && process->is_jvm) {
		*ret = step_in_jvm(walk, process);
		return NULL;
	}
	bool is_stub;
	walk->has_frame_record = false;
	TRY(step_from_python_stub(walk, process, &is_stub, ret));
	return is_stub ? NULL : step_by_checked_pointer(walk, ret);
}

bool generated_code_keeps_pointers(const struct walk *walk)
{
	const struct jit *jit = walk->tasks->jit;
	const struct jit_process *process = jit ? jit_find_process(jit, jit->pid) : NULL;
	return !process || !process->is_jvm || process->frame_pointers == JVM_KEEPS_POINTERS;
}
