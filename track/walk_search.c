/*
 * A blocked thread shows only its stack pointer and program counter. Other registers come to light
 * as rules restore them, but a function may need its frame pointer, or a leaf its link register,
 * before any has. The stack is then searched for the return address.
 *
 * Space that was never written holds the return addresses of earlier calls. So the search begins
 * past what the prologue has reserved, and a candidate must follow a call that could have led to
 * the function, as must the next one.
 */
#include "track/stacks.h"
#include "track/walk.h"

#include <sys/param.h>

enum {
	/** As much as a probe copies. */
	MAX_SEARCHED_BYTES = 64 << 10,
	/** A function saves its link register early, but a few others may lie below it. */
	MAX_WORDS_TO_LINK = 64,
	PROLOGUE_SIZE = 64,
	/** A prologue may push a word or two more, only to keep the stack aligned. */
	SLACK = 16,
};

/** A function that is known to be on the stack. */
struct callee {
	const struct unwind_rule *rule; ///< NULL if it is left by its frame pointer.
	uint64_t start;			///< 0 if it is not known.
};

/** How the call before a return address relates to a callee. */
enum match {
	MATCH_NO_CALL,
	MATCH_OTHER,   ///< It names another function, which can only have jumped to this one.
	MATCH_UNNAMED, ///< It is through a pointer or a PLT, or in generated code.
	MATCH_NAMED,
};

/** @p address is where @p point was looked up. */
static struct opa_error *describe_callee(const struct walk *walk, const struct code_point *point,
					 uint64_t address, struct callee *ret)
{
	struct found_symbol function;
	TRY(code_cache_function(walk->cache, point, &function));
	*ret = (struct callee){ point->kind == CODE_RULED ? point->rule : NULL,
				function.symbol ? address - point->offset + function.start : 0 };
	return NULL;
}

static uint64_t call_target(uint64_t return_address, const struct code_point *caller)
{
	return return_address + (uint64_t)(int64_t)caller->call.distance;
}

static struct opa_error *match_call(const struct walk *walk, uint64_t return_address,
				    uint64_t start, enum match *ret)
{
	struct code_point caller, target;
	TRY(walk_find(walk, return_address, true, &caller));
	*ret = caller.call.kind == CALL_INDIRECT || caller.kind == CODE_GENERATED ? MATCH_UNNAMED
										  : MATCH_NO_CALL;
	if (caller.call.kind != CALL_DIRECT)
		return NULL;
	TRY(walk_find(walk, call_target(return_address, &caller), false, &target));
	if (call_target(return_address, &caller) == start)
		*ret = MATCH_NAMED;
	else if (target.kind != CODE_UNREADABLE)
		*ret = target.is_in_plt || !start ? MATCH_UNNAMED : MATCH_OTHER;
	return NULL;
}

static enum step_result step_from(const struct walk *walk, struct callee callee,
				  struct frame_state *frame)
{
	return callee.rule ? step_by_rule(&walk->stack, callee.rule, frame)
			   : step_by_frame_pointer(&walk->stack, frame);
}

/** Whether the next return address fits @p caller too, whose own call was a match of @p first. */
static struct opa_error *next_call_fits(const struct walk *walk, struct frame_state caller,
					struct callee callee, enum match first, bool *ret)
{
	struct code_point point;
	struct callee outer;
	TRY(walk_find(walk, caller.program_counter, true, &point));
	*ret = true;
	if (point.kind != CODE_RULED)
		return NULL;
	TRY(describe_callee(walk, &point, caller.program_counter - 1, &outer));
	enum step_result result = step_from(walk, outer, &caller);
	*ret = result == STEP_OUTERMOST || first == MATCH_NAMED;
	if (result != STEP_DONE)
		return NULL;
	enum match second, as_callee;
	TRY(match_call(walk, caller.program_counter, outer.start, &second));
	// The callee's real return address has often replaced that of a caller which has returned.
	TRY(match_call(walk, caller.program_counter, callee.start, &as_callee));
	*ret = second >= MATCH_UNNAMED ||
	       (second == MATCH_OTHER && first == MATCH_NAMED && as_callee != MATCH_NAMED);
	return NULL;
}

/** Tries values from @p least up for a register of @p frame, and leaves the first that fits. */
static struct opa_error *search_register(const struct walk *walk, struct callee callee,
					 unsigned number, uint64_t least, struct frame_state *frame)
{
	unsigned word = walk->stack.architecture->word_size;
	for (uint64_t distance = 0; distance < MAX_SEARCHED_BYTES; distance += word) {
		struct frame_state guess = *frame;
		guess.registers[number] = least + distance;
		guess.known |= UINT32_C(1) << number;
		struct frame_state caller = guess;
		enum step_result result = step_from(walk, callee, &caller);
		if (result == STEP_BEYOND_COPY &&
		    least + distance - walk->stack.address >= walk->stack.bytes.left)
			break;
		enum match match = MATCH_NO_CALL;
		if (result == STEP_DONE)
			TRY(match_call(walk, caller.program_counter, callee.start, &match));
		bool is_expected = distance < SLACK;
		bool fits = is_expected && match >= MATCH_UNNAMED;
		if (!fits && match >= (is_expected ? MATCH_OTHER : MATCH_UNNAMED))
			TRY(next_call_fits(walk, caller, callee, match, &fits));
		if (fits) {
			*frame = guess;
			break;
		}
	}
	return NULL;
}

/** How far below its frame pointer the current function's prologue leaves the stack pointer. */
static uint64_t least_frame_size(const struct walk *walk, struct callee callee)
{
	const struct architecture *architecture = walk->stack.architecture;
	const struct unwind_table *table = code_cache_table(walk->cache, &walk->point);
	const struct elf_file *file = table ? unwind_table_file(table) : NULL;
	if (!file || !callee.start || !architecture->frame_record_is_topmost)
		return 0;
	uint32_t pushed = callee.rule ? callee.rule->saved & architecture->callee_saved : 0;
	pushed &= ~(UINT32_C(1) << architecture->frame_pointer);

	char code[PROLOGUE_SIZE];
	uint64_t done = walk_address(walk) - callee.start;
	size_t size = elf_file_read(file, walk->point.offset - done, code,
				    (size_t)MIN(done, sizeof(code)));
	return (uint64_t)__builtin_popcount(pushed) * architecture->word_size +
	       first_stack_reservation(file->header.e_machine, bytes_at(code, size));
}

static bool needs_frame_pointer(const struct walk *walk)
{
	const struct code_point *point = &walk->point;
	if (point->kind == CODE_GUESSED)
		return point->guess->frame_pointer == FRAME_POINTER_SET;
	return point->kind == CODE_RULED &&
	       rule_base_register(point->rule) == walk->stack.architecture->frame_pointer;
}

struct opa_error *search_frame_pointer(struct walk *walk)
{
	const struct architecture *architecture = walk->stack.architecture;
	if (architecture->frame_pointer == NO_REGISTER ||
	    frame_knows(&walk->frame, architecture->frame_pointer) ||
	    !frame_knows(&walk->frame, architecture->stack_pointer) || !needs_frame_pointer(walk))
		return NULL;
	struct callee callee;
	TRY(describe_callee(walk, &walk->point, walk_address(walk), &callee));
	uint64_t least =
		walk->frame.registers[architecture->stack_pointer] + least_frame_size(walk, callee);
	return search_register(walk, callee, architecture->frame_pointer, least, &walk->frame);
}

bool lacks_link_register(const struct walk *walk)
{
	unsigned link = walk->stack.architecture->link_register;
	const struct code_point *point = &walk->point;
	if (link == NO_REGISTER || !walk->frame.interrupted || frame_knows(&walk->frame, link))
		return false;
	if (point->kind == CODE_RULED)
		return !(point->rule->saved >> link & 1);
	return point->kind != CODE_GO || !point->go.size;
}

/** Finds the stack pointer of @p frame, whose return address its callee has saved at @p slot. */
static struct opa_error *search_stack_pointer(const struct walk *walk, struct callee callee,
					      uint64_t slot, struct frame_state *frame)
{
	const struct architecture *architecture = walk->stack.architecture;
	unsigned pointer = architecture->frame_pointer, word = architecture->word_size;
	// If both keep frame records, the word before the slot says exactly where its frame is.
	struct frame_state guess = *frame;
	guess.known |= UINT32_C(1) << pointer | UINT32_C(1) << architecture->stack_pointer;
	uint64_t *bottom = &guess.registers[architecture->stack_pointer];
	uint64_t *record = &guess.registers[pointer];
	if (rule_keeps_frame_record(architecture, callee.rule) &&
	    stack_copy_read(&walk->stack, slot - word, record) &&
	    *record - slot < MAX_SEARCHED_BYTES)
		for (*bottom = *record; *bottom > slot; *bottom -= word)
			if (rule_uses_frame_pointer(architecture, callee.rule, &guess)) {
				*frame = guess;
				return NULL;
			}
	return search_register(walk, callee, architecture->stack_pointer, slot + word, frame);
}

struct opa_error *step_past_unknown_caller(struct walk *walk, enum step_result *ret)
{
	const struct architecture *architecture = walk->stack.architecture;
	struct frame_state left = walk->frame;
	*ret = STEP_FAILED;
	// Any return address will do to find where the leaf's own frame ends.
	left.registers[architecture->link_register] = left.program_counter;
	left.known |= UINT32_C(1) << architecture->link_register;
	if (walk->point.kind != CODE_RULED || architecture->frame_pointer == NO_REGISTER ||
	    step_by_rule(&walk->stack, walk->point.rule, &left) != STEP_DONE)
		return NULL;

	for (unsigned words = 0; words < MAX_WORDS_TO_LINK; words++) {
		uint64_t slot = left.registers[architecture->stack_pointer] +
				(uint64_t)words * architecture->word_size;
		struct frame_state outer = { 0 };
		struct code_point point, target;
		struct callee callee;
		if (!stack_copy_read(&walk->stack, slot, &outer.program_counter))
			break;
		outer.program_counter &= walk->stack.address_mask;
		TRY(walk_find(walk, outer.program_counter, true, &point));
		if (point.kind != CODE_RULED || point.call.kind < CALL_INDIRECT)
			continue;
		TRY(describe_callee(walk, &point, outer.program_counter - 1, &callee));
		TRY(search_stack_pointer(walk, callee, slot, &outer));
		if (!frame_knows(&outer, architecture->stack_pointer))
			continue;

		// An address in its first instruction names the function, and claims no line of it.
		uint64_t start = call_target(outer.program_counter, &point);
		TRY(walk_find(walk, start, false, &target));
		bool is_named = point.call.kind == CALL_DIRECT && !target.is_in_plt;
		walk->frame = outer;
		*ret = STEP_DONE;
		return vector_push(walk->chain, is_named ? start + 1 : CHAIN_UNKNOWN_CALLER);
	}
	return NULL;
}
