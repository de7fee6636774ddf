/*
 * Hand-written assembly, and code built without unwind tables. A function that makes no frame
 * record leaves its caller's in the frame pointer, so following that would skip the caller.
 */
#include "track/walk.h"

#include <sys/param.h>

enum {
	MAX_SEARCHED_WORDS = 512,
	/** How far past a call's target code with no symbol is still taken for that function. */
	MAX_UNNAMED_SIZE = 4096,
	/** How much a function that has made no frame record is taken to have pushed. */
	MAX_PUSHED_WORDS = 16,
	/** Below its frame pointer, a V8 builtin has a small number and a script has a pointer. */
	MAX_V8_FRAME_TYPE = 0xff,
};

static uint64_t call_target(uint64_t return_address, const struct code_point *caller)
{
	return return_address + (uint64_t)(int64_t)caller->call.distance;
}

static uint64_t function_start(const struct walk *walk)
{
	return walk_address(walk) - walk->point.offset + walk->point.guess->start;
}

/** Whether @p address follows a call that names the current function, or else any call. */
static struct opa_error *is_return_address(const struct walk *walk, uint64_t address,
					   bool must_name_it, bool *ret)
{
	struct code_point caller;
	TRY(walk_find(walk, address, true, &caller));
	bool is_direct = caller.call.kind == CALL_DIRECT;
	if (must_name_it)
		*ret = is_direct && call_target(address, &caller) == function_start(walk);
	else
		*ret = is_direct || caller.call.kind == CALL_INDIRECT ||
		       (caller.kind == CODE_GENERATED &&
			walk->point.guess->frame_pointer == FRAME_POINTER_UNSET);
	return NULL;
}

/** Tries the frame that the prologue makes, and then larger ones. */
static struct opa_error *step_by_guess(struct walk *walk, enum step_result *ret)
{
	const struct architecture *architecture = walk->stack.architecture;
	const struct frame_guess *guess = walk->point.guess;
	unsigned most = guess->frame_pointer == FRAME_POINTER_UNSET ? MAX_SEARCHED_WORDS : 1;
	for (unsigned words = 0; words < most; words++) {
		struct frame_state caller = walk->frame;
		caller.registers[architecture->stack_pointer] +=
			(uint64_t)words * architecture->word_size;
		enum step_result result = step_by_rule(&walk->stack, &guess->rule, &caller);
		if (result == STEP_BEYOND_COPY)
			return NULL;
		// Space that was never written holds the return addresses of earlier calls.
		bool found = false;
		if (result == STEP_DONE)
			TRY(is_return_address(walk, caller.program_counter,
					      words || guess->may_be_larger, &found));
		if (found) {
			walk->frame = caller;
			*ret = STEP_DONE;
			return NULL;
		}
	}
	return NULL;
}

/** Whether @p address is the current function's return address, going by nothing but the call. */
static struct opa_error *called_this_code(const struct walk *walk, uint64_t address, bool *ret)
{
	struct code_point caller, target;
	TRY(walk_find(walk, address, true, &caller));
	uint64_t counter = walk->frame.program_counter;
	if (walk->point.kind == CODE_GUESSED) {
		// After a call of its own, the link register points into the function itself.
		const struct frame_guess *guess = walk->point.guess;
		*ret = caller.call.kind >= CALL_INDIRECT &&
		       address - 1 - function_start(walk) >= guess->end - guess->start;
		return NULL;
	}
	TRY(walk_find(walk, call_target(address, &caller), false, &target));
	*ret = caller.call.kind == CALL_DIRECT && target.kind == CODE_UNKNOWN &&
	       counter - call_target(address, &caller) < MAX_UNNAMED_SIZE &&
	       (address > counter || address < call_target(address, &caller));
	return NULL;
}

/** Steps out of a leaf whose return address is still where the call put it. */
static struct opa_error *step_from_leaf(struct walk *walk, enum step_result *ret)
{
	const struct architecture *architecture = walk->stack.architecture;
	struct frame_state caller = walk->frame, by_record = walk->frame;
	if (step_from_entry(&walk->stack, &caller) != STEP_DONE ||
	    (step_by_frame_pointer(&walk->stack, &by_record) == STEP_DONE &&
	     by_record.program_counter == caller.program_counter))
		return NULL;
	bool found;
	TRY(called_this_code(walk, caller.program_counter, &found));
	if (!found)
		return NULL;
	// A link register says nothing of how much stack the leaf has taken.
	if (architecture->link_register != NO_REGISTER)
		caller.known &= ~(UINT32_C(1) << architecture->stack_pointer);
	walk->frame = caller;
	*ret = STEP_DONE;
	return NULL;
}

struct opa_error *walk_called_other_code(const struct walk *walk, uint64_t address, bool *ret)
{
	struct code_point caller, target = { 0 };
	TRY(walk_find(walk, address, true, &caller));
	if (caller.call.kind == CALL_DIRECT)
		TRY(walk_find(walk, call_target(address, &caller), false, &target));
	*ret = target.kind == CODE_RULED && !target.is_in_plt;
	return NULL;
}

/** Whether the current function is one of V8's builtins, and the frame pointer is a script's. */
static struct opa_error *is_builtin_under_script(const struct walk *walk, bool *ret)
{
	const struct architecture *architecture = walk->stack.architecture;
	struct found_symbol function;
	TRY(code_cache_function(walk->cache, &walk->point, &function));
	uint64_t type = 0;
	stack_copy_read(&walk->stack,
			walk->frame.registers[architecture->frame_pointer] -
				architecture->word_size,
			&type);
	*ret = type > MAX_V8_FRAME_TYPE && function.symbol &&
	       bytes_start_with(bytes_of(function.symbol->name), "Builtins_");
	return NULL;
}

/**
 * For a leaf that makes a frame only on some paths. A return address below the frame pointer is
 * either its own, and the frame pointer would skip its caller, or a stale one in its frame.
 */
static struct opa_error *step_from_unsure_leaf(struct walk *walk, bool *has_candidate,
					       enum step_result *ret)
{
	const struct architecture *architecture = walk->stack.architecture;
	uint64_t bottom = walk_x86_64_stack_pointer(walk), distance = 0;
	uint64_t size = MIN(walk->frame.registers[architecture->frame_pointer] - bottom,
			    (uint64_t)MAX_PUSHED_WORDS * architecture->word_size);
	struct frame_state caller;
	for (; distance < size && walk_over_frame(walk, distance, false, &caller) == STEP_DONE;
	     distance += architecture->word_size) {
		struct code_point point;
		TRY(walk_find(walk, caller.program_counter, true, &point));
		*has_candidate = point.kind == CODE_GENERATED || point.call.kind >= CALL_INDIRECT;
		if (*has_candidate)
			break;
	}
	bool is_certain = false;
	if (*has_candidate && !distance)
		TRY(is_builtin_under_script(walk, &is_certain));
	if (is_certain) {
		walk->frame = caller;
		*ret = STEP_DONE;
	}
	return NULL;
}

struct opa_error *step_without_rule(struct walk *walk, enum step_result *ret)
{
	bool is_guessed = walk->point.kind == CODE_GUESSED;
	enum frame_pointer_use use =
		is_guessed ? walk->point.guess->frame_pointer : FRAME_POINTER_MAYBE;
	bool has_rule = is_guessed && walk->point.guess->rule.op_count;
	*ret = STEP_FAILED;
	if (has_rule && use != FRAME_POINTER_SET)
		TRY(step_by_guess(walk, ret));
	else if (!has_rule && walk->frame.interrupted)
		TRY(step_from_leaf(walk, ret));
	if (*ret == STEP_DONE || use == FRAME_POINTER_UNSET)
		return NULL;

	struct frame_state caller = walk->frame;
	enum step_result result = step_by_frame_pointer(&walk->stack, &caller);
	bool is_named = false, is_doubtful = false;
	if (is_guessed && result == STEP_DONE)
		TRY(is_return_address(walk, caller.program_counter, true, &is_named));
	if (use == FRAME_POINTER_MAYBE && walk->frame.interrupted && !is_named)
		TRY(step_from_unsure_leaf(walk, &is_doubtful, ret));
	if (is_doubtful)
		return NULL;
	if (use == FRAME_POINTER_CLEARED)
		is_doubtful = result != STEP_OUTERMOST;
	else if (use == FRAME_POINTER_MAYBE && result == STEP_DONE)
		TRY(walk_called_other_code(walk, caller.program_counter, &is_doubtful));
	if (is_doubtful ||
	    (result == STEP_OUTERMOST && use == FRAME_POINTER_MAYBE && walk->frame.interrupted))
		return NULL;
	walk->frame = caller;
	*ret = result;
	return NULL;
}
