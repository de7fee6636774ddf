/* Go's frames. Its DWARF tables end, or mislead, where the runtime changes stacks. */
#include "track/stacks.h"
#include "track/walk.h"

#include <sys/param.h>

enum {
	MAX_CODE_READ = 16384,
};

bool is_go_switch(const struct code_point *point)
{
	return point->kind == CODE_GO &&
	       (point->go.role == GO_SWITCH || point->go.role == GO_GROWTH);
}

/** Where a function with a frame of @p size keeps its frame record. */
static uint64_t record_address(const struct architecture *architecture, uint64_t stack_pointer,
			       uint32_t size)
{
	bool is_pushed = architecture->link_register == NO_REGISTER;
	return stack_pointer + (is_pushed ? size : 0) - architecture->word_size;
}

/**
 * Around a call of duffzero or duffcopy, x86 code points the frame pointer at a record below the
 * stack pointer, and so outside the copy. That one leads to the function's own @p record.
 */
static void leave_duff_record(struct walk *walk, uint64_t record)
{
	const struct architecture *architecture = walk->stack.architecture;
	uint64_t *pointer = &walk->frame.registers[architecture->frame_pointer];
	uint64_t stack_pointer = walk->frame.registers[architecture->stack_pointer];
	if (architecture->link_register != NO_REGISTER ||
	    *pointer != stack_pointer - 2 * (uint64_t)architecture->word_size)
		return;
	if (walk->kernel_record == *pointer) {
		walk->kernel_record = record;
		cursor_u64(&walk->kernel_chain);
	}
	*pointer = record;
}

enum step_result step_in_go(struct walk *walk)
{
	const struct architecture *architecture = walk->stack.architecture;
	struct frame_state *frame = &walk->frame;
	struct go_frame go = walk->point.go;
	if (go.role == GO_ROOT)
		return STEP_OUTERMOST;
	if (go.role == GO_JUMP)
		return STEP_FAILED;
	if (go.role == GO_PLACEHOLDER)
		walk->chain->items[walk->chain->count - 1] = CHAIN_UNKNOWN_CALLER;

	// Go keeps frame pointers on x86-64 and arm64 only.
	unsigned pointer = architecture->frame_pointer, word = architecture->word_size;
	bool has_records = word == 8 && frame_knows(frame, pointer);
	bool knows_stack = frame_knows(frame, architecture->stack_pointer);
	uint64_t record = record_address(architecture,
					 frame->registers[architecture->stack_pointer], go.size);
	if (has_records && knows_stack && go.size)
		leave_duff_record(walk, record);
	bool has_own_record =
		has_records && knows_stack && go.size && frame->registers[pointer] == record;
	if (is_go_switch(&walk->point) && !has_own_record) {
		walk->has_frame_record = has_records;
		return STEP_OTHER_STACK;
	}
	walk->has_frame_record = has_own_record;
	if (!knows_stack)
		return step_by_frame_pointer(&walk->stack, frame);

	bool has_saved_pointer = has_own_record || (has_records && !frame->interrupted && go.size);
	enum step_result result = step_by_frame_size(&walk->stack, go.size, frame);
	if (result != STEP_DONE)
		return result;
	frame->interrupted = go.role == GO_PREEMPTION && architecture->link_register == NO_REGISTER;
	if (!has_saved_pointer || stack_copy_read(&walk->stack, record, &frame->registers[pointer]))
		return STEP_DONE;
	// On arm64 a leaf's record lies just below the copy, and its caller's just below its frame.
	frame->registers[pointer] = frame->registers[architecture->stack_pointer] - word;
	if (walk->kernel_record == record) {
		walk->kernel_record = frame->registers[pointer];
		cursor_u64(&walk->kernel_chain);
	}
	return STEP_DONE;
}

static bool function_of(const struct unwind_table *table, uint64_t offset, struct go_function *ret)
{
	uint64_t address;
	return unwind_table_address(table, offset, &address) &&
	       go_function_at(unwind_table_go(table), address, ret);
}

/**
 * Gives the link address that @p caller returns to from @p callee, or 0 if it makes no such call.
 * If it makes several, gives an address in its first instruction, which claims no inlined caller.
 */
static uint64_t find_call(const struct unwind_table *table, uint64_t offset,
			  const struct go_function *caller, uint64_t callee)
{
	char bytes[MAX_CODE_READ];
	size_t size = elf_file_read(unwind_table_file(table), offset, bytes,
				    (size_t)MIN(caller->end - caller->start, sizeof(bytes)));
	struct cursor code = cursor_over(bytes_at(bytes, size), false);
	uint64_t found = 0;
	for (int32_t distance; next_branch(&code, true, &distance);) {
		uint64_t operand = caller->start + (size - code.left);
		if (operand + (uint64_t)(int64_t)distance == callee)
			found = found ? caller->start + 1 : operand + sizeof(distance);
	}
	return found;
}

struct opa_error *add_skipped_go_caller(struct walk *walk, uint64_t next)
{
	const struct code_point *point = &walk->point;
	const struct unwind_table *table = code_cache_table(walk->cache, point);
	struct go_function switcher, caller, closure;
	uint64_t address;
	if (!table || !unwind_table_address(table, point->offset, &address) ||
	    !function_of(table, point->offset, &switcher))
		return vector_push(walk->chain, CHAIN_UNKNOWN_CALLER);
	uint64_t to_offset = point->offset - address;
	uint64_t to_run_time = walk_address(walk) - address;

	// The next frame's call names it. If that is indirect, the closure that it passed does.
	struct code_point outer;
	TRY(walk_find(walk, next, true, &outer));
	uint64_t target = next + (uint64_t)(int64_t)outer.call.distance - to_run_time;
	bool is_known = outer.call.kind == CALL_DIRECT && outer.kind == CODE_GO &&
			outer.go.role != GO_ROOT &&
			go_function_at(unwind_table_go(table), target, &caller);
	if (point->go.role == GO_GROWTH) {
		// Nothing but the old stack says which function needed more of it.
		TRY(vector_push(walk->chain, CHAIN_UNKNOWN_CALLER));
		return is_known ? vector_push(walk->chain, caller.start + 1 + to_run_time) : NULL;
	}
	if (!is_known && walk->callee.image == point->image)
		is_known = function_of(table, walk->callee.offset, &closure) &&
			   go_find_enclosing(unwind_table_go(table), &closure, &caller);
	uint64_t found =
		is_known ? find_call(table, caller.start + to_offset, &caller, switcher.start) : 0;
	return vector_push(walk->chain, found ? found + to_run_time : CHAIN_UNKNOWN_CALLER);
}
