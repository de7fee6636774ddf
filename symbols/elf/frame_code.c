#include "symbols/elf/frame_code.h"

#include <dwarf.h>
#include <sys/param.h>

enum {
	X86_CALL = 0xe8,
	X86_JUMP = 0xe9,
	X86_SHORT_JUMP = 0xeb,
	X86_INDIRECT = 0xff,
	X86_PUSH = 0x50,
	X86_RETURN = 0xc3,
	X86_RETURN_AND_POP = 0xc2,
	MAX_PUSHES = 16,
	/** No file's code is as large, and it is what most other bytes would give. */
	FAR_AWAY = 1 << 28,
};

static bool is_x86(unsigned machine)
{
	return machine == EM_X86_64 || machine == EM_386;
}

static struct cursor last_bytes(const struct code_sample *code, size_t count)
{
	return cursor_over(bytes_at(code->bytes + sizeof(code->bytes) - count, count), false);
}

static bool is_indirect_call(struct cursor code)
{
	if (cursor_u8(&code) != X86_INDIRECT)
		return false;
	unsigned operand = cursor_u8(&code), mode = operand >> 6, base = operand & 7;
	if (mode != 3 && base == 4)
		base = cursor_u8(&code) & 7;
	cursor_skip(&code, mode == 1 ? 1 : mode == 2 || (mode == 0 && base == 5) ? 4 : 0);
	return (operand >> 3 & 7) == 2 && !code.left && !code.overrun;
}

static struct call decode_x86_call(const struct code_sample *code)
{
	struct cursor direct = last_bytes(code, 5);
	bool is_direct = cursor_u8(&direct) == X86_CALL;
	int32_t distance = (int32_t)cursor_u32(&direct);
	bool is_near = distance > -FAR_AWAY && distance < FAR_AWAY;
	for (size_t size = 2; size <= 7 && !(is_direct && is_near); size++)
		if (is_indirect_call(last_bytes(code, size)))
			return (struct call){ CALL_INDIRECT, 0 };
	return (struct call){ is_direct ? CALL_DIRECT : CALL_NONE, distance };
}

static struct call decode_arm64_call(const struct code_sample *code)
{
	struct cursor last = last_bytes(code, 4);
	uint32_t word = cursor_u32(&last);
	if (word >> 26 == 0x25) // bl
		return (struct call){ CALL_DIRECT, (int32_t)(word << 6) / 16 - 4 };
	// blr, with or without pointer authentication
	return (struct call){ (word & 0xfefff000) == 0xd63f0000 ? CALL_INDIRECT : CALL_NONE, 0 };
}

struct call decode_call(unsigned machine, struct code_sample code)
{
	if (is_x86(machine))
		return decode_x86_call(&code);
	return machine == EM_AARCH64 ? decode_arm64_call(&code) : (struct call){ CALL_UNKNOWN, 0 };
}

static bool take(struct cursor *code, const char *bytes)
{
	bool found = bytes_start_with(bytes_at(code->next, code->left), bytes);
	cursor_skip(code, found ? strlen(bytes) : 0);
	return found;
}

static bool take_landing(struct cursor *code)
{
	return take(code, "\xf3\x0f\x1e\xfa") || take(code, "\xf3\x0f\x1e\xfb");
}

bool code_ends_fiber(unsigned machine, struct code_sample code)
{
	struct cursor next = last_bytes(&code, sizeof(code.bytes));
	take_landing(&next);
	if (machine == EM_386)
		return take(&next, "\x8d\x24\x9c");			  // lea (%esp,%ebx,4), %esp
	return machine == EM_X86_64 && (take(&next, "\x48\x89\xdc") ||	  // mov %rbx, %rsp
					take(&next, "\x48\x31\xff\xe8")); // xor %rdi, %rdi; call
}

bool next_branch(struct cursor *code, bool is_call, int32_t *ret)
{
	while (code->left) {
		uint8_t byte = cursor_u8(code);
		struct cursor operand = *code;
		if (byte == (is_call ? X86_CALL : X86_JUMP))
			*ret = (int32_t)(cursor_u32(&operand) + 4);
		else if (byte == X86_SHORT_JUMP && !is_call)
			*ret = (int8_t)cursor_u8(&operand) + 1;
		else
			continue;
		if (!operand.overrun)
			return true;
	}
	return false;
}

/** The first instructions of an x86 function, as far as they have been read. */
struct prologue {
	bool is_wide;
	struct cursor code;
	uint64_t size; ///< Of the frame, with the return address.
	unsigned push_count;
	struct {
		uint8_t number; ///< As in DWARF.
		uint64_t depth;
	} pushes[MAX_PUSHES];
};

/** Takes an instruction on whole registers, which in 64-bit code has a prefix. */
static bool take_wide(struct prologue *prologue, const char *bytes)
{
	struct cursor code = prologue->code;
	if ((prologue->is_wide && !take(&code, "\x48")) || !take(&code, bytes))
		return false;
	prologue->code = code;
	return true;
}

static bool take_push(struct prologue *prologue)
{
	static const uint8_t wide_numbers[] = { 0, 2, 1, 3, 7, 6, 4, 5 };
	struct cursor code = prologue->code;
	bool is_high = prologue->is_wide && take(&code, "\x41");
	unsigned number = (unsigned)cursor_u8(&code) - X86_PUSH;
	if (number >= 8 || prologue->push_count == MAX_PUSHES)
		return false;
	number = is_high ? number + 8 : prologue->is_wide ? wide_numbers[number] : number;
	prologue->code = code;
	prologue->size += prologue->is_wide ? 8 : 4;
	prologue->pushes[prologue->push_count].number = (uint8_t)number;
	prologue->pushes[prologue->push_count++].depth = prologue->size;
	return true;
}

/** Reads to the first instruction that is of no prologue. Returns whether %rbp was set. */
static bool read_prologue(struct prologue *prologue)
{
	for (;;) {
		if (take_wide(prologue, "\x89\xe5") || take_wide(prologue, "\x8b\xec"))
			return true;
		if (take_wide(prologue, "\x83\xec"))
			prologue->size += cursor_u8(&prologue->code);
		else if (take_wide(prologue, "\x81\xec"))
			prologue->size += cursor_u32(&prologue->code);
		else if (!take_landing(&prologue->code) && !take_push(prologue))
			return false;
	}
}

/** Whether @p code has the bytes of one of some instructions on whole registers. */
static bool holds_any(struct cursor code, bool is_wide, const char *const *instructions)
{
	for (; *instructions; instructions++) {
		const char *bytes = *instructions + !is_wide;
		if (code.left && memmem(code.next, code.left, bytes, strlen(bytes)))
			return true;
	}
	return false;
}

static void add_saved(struct unwind_rule *rule, unsigned number, uint64_t depth)
{
	if (rule->saved >> number & 1)
		return;
	rule->saved |= UINT32_C(1) << number;
	rule->registers[number] =
		(struct unwind_expression){ rule->op_count, (uint8_t)(rule->op_count + 2), false };
	rule->ops[rule->op_count++] = (struct unwind_op){ .code = DW_OP_call_frame_cfa };
	rule->ops[rule->op_count++] = (struct unwind_op){ -depth, 0, DW_OP_plus_uconst };
}

static void make_rule(const struct prologue *prologue, struct unwind_rule *rule)
{
	unsigned stack_pointer = prologue->is_wide ? 7 : 4;
	rule->return_register = prologue->is_wide ? 16 : 8;
	rule->frame_address = (struct unwind_expression){ 0, 1, true };
	rule->ops[rule->op_count++] =
		(struct unwind_op){ stack_pointer, prologue->size, DW_OP_bregx };
	add_saved(rule, rule->return_register, prologue->is_wide ? 8 : 4);
	for (unsigned i = 0; i < prologue->push_count; i++)
		if (prologue->pushes[i].number != stack_pointer)
			add_saved(rule, prologue->pushes[i].number, prologue->pushes[i].depth);
}

void guess_frame(unsigned machine, struct opa_bytes code, uint64_t offset,
		 struct frame_guess *guess)
{
	static const char *const sets_frame_pointer[] = { "\x48\x89\xe5", "\x48\x8b\xec", NULL };
	static const char *const clears_frame_pointer[] = { "\x48\x31\xed", NULL };
	// sub and and with a constant, lea, and sub with %rax
	static const char *const moves_stack_pointer[] = {
		"\x48\x83\xec",	    "\x48\x81\xec",	"\x48\x83\xe4", "\x48\x81\xe4",
		"\x48\x8d\x64\x24", "\x48\x8d\xa4\x24", "\x48\x29\xc4", NULL,
	};
	if (!is_x86(machine))
		return;
	struct cursor whole = cursor_over(code, false), next = whole;
	uint64_t done = offset - guess->start;
	cursor_skip(&next, done);
	uint8_t operation = cursor_u8(&next);
	bool is_leaving = operation == X86_RETURN || operation == X86_RETURN_AND_POP;

	bool is_wide = machine == EM_X86_64;
	struct prologue prologue = { is_wide, whole, .size = is_wide ? 8 : 4 };
	prologue.code.left = is_leaving ? 0 : (size_t)MIN(done, code.size);
	bool is_framed = read_prologue(&prologue) && prologue.push_count == 1;
	make_rule(&prologue, &guess->rule);
	guess->may_be_larger =
		done > code.size || holds_any(prologue.code, is_wide, moves_stack_pointer);

	if (is_framed)
		guess->frame_pointer = FRAME_POINTER_SET;
	else if (code.size < guess->end - guess->start ||
		 holds_any(whole, is_wide, sets_frame_pointer))
		guess->frame_pointer = FRAME_POINTER_MAYBE;
	else if (holds_any(whole, false, clears_frame_pointer))
		guess->frame_pointer = FRAME_POINTER_CLEARED;
	else
		guess->frame_pointer = FRAME_POINTER_UNSET;
}

uint64_t first_stack_reservation(unsigned machine, struct opa_bytes code)
{
	struct prologue prologue = { machine == EM_X86_64, .code = cursor_over(code, false) };
	for (; is_x86(machine) && prologue.code.left; cursor_skip(&prologue.code, 1)) {
		if (take_wide(&prologue, "\x83\xec"))
			return cursor_u8(&prologue.code);
		if (take_wide(&prologue, "\x81\xec"))
			return cursor_u32(&prologue.code);
		// 128 does not fit in a byte, so its negative is added.
		if (take_wide(&prologue, "\x83\xc4\x80"))
			return 128;
	}
	return 0;
}
