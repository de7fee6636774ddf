/* Stepping out of the code of JIT compilers, which has no unwind tables. */
#include "track/jit.h"
#include "track/walk.h"

#include <sys/param.h>

#define PUSH_RBP "\x55"
#define SET_RBP "\x48\x89\xe5"
#define RESTORE_RSP_AND_RBP "\x48\x8b\xe5\x5d"
#define RET '\xc3'
#define RET_AND_POP '\xc2'

enum {
	WORD = 8,
	STACK_ALIGNMENT = 16,
	/** Python allocates its stubs in blocks of this size. */
	PYTHON_STUB_BLOCK = 64 << 10,
	/** How far above the stack pointer a return address is looked for. */
	MAX_SEARCHED_BYTES = 256,
	/** How far from the start of a function, or from its return, it may have no frame. */
	PROLOGUE_SIZE = 48,
	EPILOGUE_SIZE = 16,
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
 * and in some releases keeps a frame pointer there. Its name may not be known yet, or ever.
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
	if (!stack_pointer || !may_be_stub)
		return NULL;

	struct frame_state caller;
	*ret = walk_over_frame(walk, stack_pointer % STACK_ALIGNMENT ? 0 : WORD,
			       frame_pointer_of(walk) == stack_pointer, &caller);
	*is_stub = range;
	if (!range && *ret == STEP_DONE)
		TRY(is_in_python(walk, caller.program_counter, is_stub));
	if (*is_stub && *ret == STEP_DONE)
		walk->frame = caller;
	return NULL;
}

/** The code on either side of the leaf's current instruction. */
struct nearby_code {
	char before[EPILOGUE_SIZE];
	char ahead[PROLOGUE_SIZE];
};

static bool has_return(const char *from, const char *to)
{
	return memchr(from, RET, (size_t)(to - from)) ||
	       memchr(from, RET_AND_POP, (size_t)(to - from));
}

/** Where a frame is built in the code ahead, if that may be the leaf's own; otherwise NULL. */
static const char *find_prologue(const struct nearby_code *code, const struct code_range *range,
				 uint64_t counter)
{
	if (range && counter - range->start >= PROLOGUE_SIZE)
		return NULL;
	size_t size = MIN(sizeof(code->ahead), range ? range->end - counter : UINT64_MAX);
	return memmem(code->ahead, size, PUSH_RBP SET_RBP, strlen(PUSH_RBP SET_RBP));
}

/** Whether the leaf has removed its frame. V8 then still compares a count before it returns. */
static bool is_in_epilogue(const struct nearby_code *code)
{
	const char *pop = memmem(code->before, sizeof(code->before), RESTORE_RSP_AND_RBP,
				 strlen(RESTORE_RSP_AND_RBP));
	return has_return(code->ahead, code->ahead + 1) ||
	       (pop && !has_return(pop, code->before + sizeof(code->before)));
}

/**
 * At either end of a function, the frame pointer is its caller's, which it would skip. The top of
 * the stack then has a return address, but one that is stale may lie there at any time. Only the
 * code can tell. Gives false if the frame pointer is the leaf's own.
 */
static bool step_from_function_end(struct walk *walk, struct jit_process *process,
				   enum step_result *ret)
{
	struct frame_state caller;
	if (!process || !walk->frame.interrupted ||
	    walk_over_frame(walk, 0, false, &caller) != STEP_DONE)
		return false;
	bool has_pushed = caller.program_counter == frame_pointer_of(walk);
	if (has_pushed && walk_over_frame(walk, WORD, false, &caller) != STEP_DONE)
		return false;
	const struct region *region = address_space_find(walk->space, caller.program_counter);
	if (!region)
		return false;

	const struct jit_files *files = &walk->tasks->jit->files;
	uint64_t counter = walk->frame.program_counter;
	struct nearby_code code;
	*ret = STEP_FAILED;
	if (!files->read_code ||
	    !files->read_code(process->pid, counter - sizeof(code.before), &code, sizeof(code)))
		return region->kind == REGION_ANONYMOUS;
	if (has_pushed && memcmp(code.ahead, SET_RBP, strlen(SET_RBP)) != 0)
		return false;
	if (!has_pushed && !is_in_epilogue(&code)) {
		const struct code_range *range = jit_find_code(&process, counter);
		const char *prologue = find_prologue(&code, range, counter);
		if (!prologue)
			return false;
		// Until the leaf's bounds are announced, this may be the next function's.
		if (!range && has_return(code.ahead, prologue))
			return true;
	}
	walk->frame = caller;
	*ret = STEP_DONE;
	return true;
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
	if (is_stub || step_from_function_end(walk, process, ret))
		return NULL;
	return step_by_checked_pointer(walk, ret);
}

bool generated_code_keeps_pointers(const struct walk *walk)
{
	const struct jit *jit = walk->tasks->jit;
	const struct jit_process *process = jit ? jit_find_process(jit, jit->pid) : NULL;
	return !process || !process->is_jvm || process->frame_pointers == JVM_KEEPS_POINTERS;
}
