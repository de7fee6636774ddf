#include "track/frame_state.h"

#include <dwarf.h>

/** A DWARF expression being evaluated. */
struct evaluation {
	const struct stack_copy *stack;
	const struct frame_state *frame;
	uint64_t frame_address;
	uint64_t values[8];
	size_t depth;
	enum step_result result;
};

bool stack_copy_read(const struct stack_copy *stack, uint64_t address, uint64_t *ret)
{
	struct cursor cursor = stack->bytes;
	cursor_skip(&cursor, address - stack->address);
	*ret = cursor_word(&cursor, stack->architecture->word_size * 8);
	return !cursor.overrun;
}

static void push(struct evaluation *evaluation, uint64_t value)
{
	if (evaluation->depth == ARRAY_SIZE(evaluation->values))
		evaluation->result = STEP_FAILED;
	else
		evaluation->values[evaluation->depth++] = value;
}

static uint64_t pop(struct evaluation *evaluation)
{
	if (evaluation->depth)
		return evaluation->values[--evaluation->depth];
	evaluation->result = STEP_FAILED;
	return 0;
}

static uint64_t register_value(struct evaluation *evaluation, uint64_t number)
{
	if (frame_knows(evaluation->frame, number))
		return evaluation->frame->registers[number];
	evaluation->result = STEP_FAILED;
	return 0;
}

static uint64_t load(struct evaluation *evaluation, uint64_t address)
{
	uint64_t value;
	if (!stack_copy_read(evaluation->stack, address, &value) && !evaluation->result)
		evaluation->result = STEP_BEYOND_COPY;
	return value;
}

static uint64_t apply_binary(struct evaluation *evaluation, uint64_t code)
{
	uint64_t right = pop(evaluation), left = pop(evaluation);
	switch (code) {
	case DW_OP_plus:
		return left + right;
	case DW_OP_minus:
		return left - right;
	case DW_OP_mul:
		return left * right;
	case DW_OP_and:
		return left & right;
	case DW_OP_or:
		return left | right;
	case DW_OP_shl:
		return right < 64 ? left << right : 0;
	case DW_OP_shr:
		return right < 64 ? left >> right : 0;
	case DW_OP_ge:
		return (int64_t)left >= (int64_t)right;
	default:
		evaluation->result = STEP_FAILED;
		return 0;
	}
}

static void apply(struct evaluation *evaluation, const struct unwind_op *op)
{
	switch (op->code) {
	case DW_OP_call_frame_cfa:
		return push(evaluation, evaluation->frame_address);
	case DW_OP_plus_uconst:
		return push(evaluation, pop(evaluation) + op->first);
	case DW_OP_bregx:
		return push(evaluation, register_value(evaluation, op->first) + op->second);
	case DW_OP_breg0 ... DW_OP_breg31:
		return push(evaluation,
			    register_value(evaluation, op->code - DW_OP_breg0) + op->first);
	case DW_OP_lit0 ... DW_OP_lit31:
		return push(evaluation, op->code - DW_OP_lit0);
	case DW_OP_const1u ... DW_OP_consts:
		return push(evaluation, op->first);
	case DW_OP_deref:
		return push(evaluation, load(evaluation, pop(evaluation)));
	case DW_OP_drop:
		pop(evaluation);
		return;
	default:
		return push(evaluation, apply_binary(evaluation, op->code));
	}
}

static enum step_result evaluate(struct evaluation *evaluation, const struct unwind_rule *rule,
				 struct unwind_expression expression, uint64_t *ret)
{
	evaluation->depth = 0;
	evaluation->result = STEP_DONE;
	const struct unwind_op *ops = &rule->ops[expression.start];
	size_t count = (size_t)expression.end - expression.start;
	// Nearly every expression is one of these two.
	if (count == 2 && ops[0].code == DW_OP_call_frame_cfa && ops[1].code == DW_OP_plus_uconst) {
		*ret = evaluation->frame_address + ops[1].first;
	} else if (count == 1 && ops->code == DW_OP_bregx) {
		*ret = register_value(evaluation, ops->first) + ops->second;
	} else {
		for (size_t i = 0; i < count; i++)
			apply(evaluation, &ops[i]);
		*ret = pop(evaluation);
	}
	if (!expression.is_value)
		*ret = load(evaluation, *ret);
	return evaluation->result;
}

static void set_register(struct frame_state *frame, unsigned number, uint64_t value)
{
	frame->registers[number] = value;
	frame->known |= UINT32_C(1) << number;
}

/** Moves to the caller, unless that would go down the stack, or round in a circle. */
static enum step_result move_to(const struct stack_copy *stack, struct frame_state *frame,
				struct frame_state *caller)
{
	unsigned pointer = stack->architecture->stack_pointer;
	caller->program_counter &= stack->address_mask;
	if (!caller->program_counter)
		return STEP_OUTERMOST;
	// Only a leaf can have no frame. A signal handler may be on a stack of its own.
	if (frame_knows(frame, pointer) && frame_knows(caller, pointer) && !caller->interrupted &&
	    caller->registers[pointer] < frame->registers[pointer] + !frame->interrupted)
		return STEP_FAILED;
	*frame = *caller;
	return STEP_DONE;
}

enum step_result step_by_rule(const struct stack_copy *stack, const struct unwind_rule *rule,
			      struct frame_state *frame)
{
	const struct architecture *architecture = stack->architecture;
	unsigned link = rule->return_register;
	if (rule->undefined >> link & 1)
		return STEP_OUTERMOST;
	struct evaluation evaluation = { .stack = stack, .frame = frame };
	uint64_t value;
	enum step_result result = evaluate(&evaluation, rule, rule->frame_address, &value);
	if (result)
		return result;
	evaluation.frame_address = value;

	struct frame_state caller = *frame;
	caller.interrupted = rule->is_signal_frame;
	// Other registers are taken to be unchanged: assembly code knows what its callees leave
	// alone.
	if (!frame->interrupted)
		caller.known &= ~(UINT32_C(1) << link);
	set_register(&caller, architecture->stack_pointer,
		     value + (uint64_t)architecture->frame_address_to_stack_pointer);
	for (uint32_t left = rule->saved; left; left &= left - 1) {
		unsigned number = (unsigned)__builtin_ctz(left);
		result = evaluate(&evaluation, rule, rule->registers[number], &value);
		// In an epilogue, a rule may still name the slot that a register was just popped
		// from.
		bool popped =
			result == STEP_BEYOND_COPY && frame->interrupted && number != link &&
			!evaluate(&evaluation, rule,
				  (struct unwind_expression){ rule->registers[number].start,
							      rule->registers[number].end, true },
				  &value) &&
			value < stack->address;
		if (!result)
			set_register(&caller, number, value);
		else if (number == link)
			return result;
		else if (!popped && number != architecture->stack_pointer)
			caller.known &= ~(UINT32_C(1) << number);
	}
	if (!frame_knows(&caller, link))
		return STEP_FAILED;
	caller.program_counter = caller.registers[link];
	return move_to(stack, frame, &caller);
}

enum step_result step_by_frame_pointer(const struct stack_copy *stack, struct frame_state *frame)
{
	const struct architecture *architecture = stack->architecture;
	unsigned pointer = architecture->frame_pointer, word = architecture->word_size;
	if (!frame_knows(frame, pointer))
		return STEP_FAILED;
	uint64_t record = frame->registers[pointer], outer;
	if (!record)
		return STEP_OUTERMOST;
	if (record % word || record < stack->address)
		return STEP_FAILED;

	struct frame_state caller = { 0 };
	if (!stack_copy_read(stack, record, &outer) ||
	    !stack_copy_read(stack, record + word, &caller.program_counter))
		return STEP_BEYOND_COPY;
	// A caller that keeps other things in that register may still have a rule that needs none.
	if (outer > record || !outer || architecture->frame_record_is_topmost)
		set_register(&caller, pointer, outer);
	if (architecture->frame_record_is_topmost)
		set_register(&caller, architecture->stack_pointer, record + 2 * word);
	return move_to(stack, frame, &caller);
}

enum step_result step_by_frame_size(const struct stack_copy *stack, uint32_t size,
				    struct frame_state *frame)
{
	const struct architecture *architecture = stack->architecture;
	bool is_pushed = architecture->link_register == NO_REGISTER;
	uint64_t bottom = frame->registers[architecture->stack_pointer];
	struct frame_state caller = *frame;
	caller.interrupted = false;
	set_register(&caller, architecture->stack_pointer,
		     bottom + size + (is_pushed ? architecture->word_size : 0));
	if (!is_pushed && !size && frame->interrupted)
		caller.program_counter = frame->registers[architecture->link_register];
	else if (!stack_copy_read(stack, bottom + (is_pushed ? size : 0), &caller.program_counter))
		return STEP_BEYOND_COPY;
	return move_to(stack, frame, &caller);
}

enum step_result step_over_signal(const struct stack_copy *stack, const struct signal_frame *layout,
				  struct frame_state *frame)
{
	const struct architecture *architecture = stack->architecture;
	if (!frame_knows(frame, architecture->stack_pointer))
		return STEP_FAILED;
	uint64_t base = frame->registers[architecture->stack_pointer], value;
	struct frame_state caller = { .interrupted = true };
	if (!stack_copy_read(stack, base + layout->program_counter, &caller.program_counter))
		return STEP_BEYOND_COPY;
	base += layout->registers;
	for (unsigned i = 0; i < layout->register_count; i++, base += architecture->word_size)
		if (stack_copy_read(stack, base, &value))
			set_register(&caller, i, value);
	return move_to(stack, frame, &caller);
}

enum step_result step_from_entry(const struct stack_copy *stack, struct frame_state *frame)
{
	const struct architecture *architecture = stack->architecture;
	struct frame_state caller = *frame;
	uint64_t *pointer = &caller.registers[architecture->stack_pointer];
	caller.interrupted = false;
	if (architecture->link_register != NO_REGISTER) {
		caller.program_counter = frame->registers[architecture->link_register];
	} else {
		if (!stack_copy_read(stack, *pointer, &caller.program_counter))
			return STEP_BEYOND_COPY;
		*pointer += architecture->word_size;
	}
	return move_to(stack, frame, &caller);
}

bool rule_uses_frame_pointer(const struct architecture *architecture,
			     const struct unwind_rule *rule, const struct frame_state *frame)
{
	// Whatever the rule counts from, it must put the saved frame pointer where that one points.
	unsigned pointer = architecture->frame_pointer;
	if (!frame_knows(frame, pointer) || !(rule->saved >> pointer & 1))
		return false;
	struct stack_copy nothing = { .architecture = architecture };
	struct evaluation evaluation = { .stack = &nothing, .frame = frame };
	struct unwind_expression slot = rule->registers[pointer];
	uint64_t address;
	slot.is_value = true;
	return !evaluate(&evaluation, rule, rule->frame_address, &evaluation.frame_address) &&
	       !evaluate(&evaluation, rule, slot, &address) && address == frame->registers[pointer];
}

uint64_t rule_base_register(const struct unwind_rule *rule)
{
	const struct unwind_op *first = &rule->ops[rule->frame_address.start];
	if (first->code >= DW_OP_breg0 && first->code <= DW_OP_breg31)
		return first->code - DW_OP_breg0;
	return first->code == DW_OP_bregx ? first->first : NO_REGISTER;
}

bool rule_keeps_frame_record(const struct architecture *architecture,
			     const struct unwind_rule *rule)
{
	unsigned pointer = architecture->frame_pointer;
	return pointer != NO_REGISTER && rule->saved >> pointer & 1 &&
	       (rule_base_register(rule) == pointer || !architecture->frame_record_is_topmost);
}

bool rule_uses_scratch_register(const struct architecture *architecture,
				const struct unwind_rule *rule)
{
	uint64_t base = rule_base_register(rule);
	return base < UNWIND_REGISTERS && base != architecture->stack_pointer &&
	       !(architecture->callee_saved >> base & 1);
}
