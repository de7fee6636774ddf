#include "symbols/elf/arm_unwind.h"

#include <dwarf.h>

enum {
	WORD = 4,
	INDEX_ROW_SIZE = 2 * WORD,
	CANNOT_UNWIND = 1,
	/** The code at a program's entry point, which has no rule, makes its call within this. */
	START_CODE_SIZE = 48,
	STACK_POINTER = 13,
	LINK_REGISTER = 14,
	PROGRAM_COUNTER = 15,
	FINISH = 0xb0,
	FIRST_WIDE_THUMB = 0xe800,
};

#define IS_COMPACT (UINT32_C(1) << 31)

struct arm_tables arm_tables_of(const struct elf_file *file)
{
	struct arm_tables tables = { 0 };
	struct elf_section section;
	if (file->header.e_machine != EM_ARM)
		return tables;
	if (elf_find_section(file, ".ARM.exidx", &section)) {
		tables.index_address = (uint32_t)section.header.sh_addr;
		tables.index = elf_section_at(file, &section, section.header.sh_addr);
	}
	if (elf_find_section(file, ".ARM.extab", &section)) {
		tables.long_entries_address = (uint32_t)section.header.sh_addr;
		tables.long_entries = elf_section_at(file, &section, section.header.sh_addr);
	}
	tables.entry_point = (uint32_t)file->header.e_entry & ~UINT32_C(1);
	return tables;
}

/** A word holds a signed distance of 31 bits from its own place. */
static uint32_t target_of(uint32_t word, uint32_t place)
{
	return place + (uint32_t)((int32_t)(word << 1) >> 1);
}

/** The opcodes of one function, which are packed from each word's top byte down. */
struct opcodes {
	uint32_t word;
	unsigned bytes_left; ///< In that word.
	struct cursor more;
};

static uint8_t next_opcode(struct opcodes *codes)
{
	if (!codes->bytes_left && codes->more.left) {
		codes->word = cursor_u32(&codes->more);
		codes->bytes_left = WORD;
	}
	return codes->bytes_left ? (uint8_t)(codes->word >> 8 * --codes->bytes_left) : FINISH;
}

static bool read_long_entry(const struct arm_tables *tables, uint32_t address, struct opcodes *ret)
{
	struct cursor entry = tables->long_entries;
	cursor_skip(&entry, address - tables->long_entries_address);
	uint32_t first = cursor_u32(&entry);
	// After the address of a language's own routine, compilers put opcodes all the same.
	*ret = first & IS_COMPACT ? (struct opcodes){ .word = first, .bytes_left = 3 }
				  : (struct opcodes){ .word = cursor_u32(&entry), .bytes_left = 4 };
	uint8_t words = first >> 24 == IS_COMPACT >> 24 ? 0 : next_opcode(ret);
	ret->more = cursor_over(cursor_array(&entry, words, WORD), entry.big_endian);
	return !entry.overrun;
}

static bool find_opcodes(const struct arm_tables *tables, uint32_t address, struct opcodes *ret)
{
	uint32_t content = CANNOT_UNWIND, content_place = 0;
	for (size_t low = 0, high = tables->index.left / INDEX_ROW_SIZE; low < high;) {
		size_t middle = (low + high) / 2;
		uint32_t place = tables->index_address + (uint32_t)middle * INDEX_ROW_SIZE;
		struct cursor row = tables->index;
		cursor_array(&row, middle, INDEX_ROW_SIZE);
		if (target_of(cursor_u32(&row), place) > address) {
			high = middle;
			continue;
		}
		low = middle + 1;
		content = cursor_u32(&row);
		content_place = place + WORD;
	}
	*ret = (struct opcodes){ .word = content, .bytes_left = 3 };
	return content & IS_COMPACT ||
	       (content != CANNOT_UNWIND &&
		read_long_entry(tables, target_of(content, content_place), ret));
}

/** The opcodes move a pointer up the stack. It is a register's value in the callee, plus so much.
 */
struct unwinding {
	struct unwind_rule *rule;
	uint8_t base;
	int64_t offset;
};

static struct unwind_expression here(const struct unwinding *unwinding, bool is_value)
{
	struct unwind_rule *rule = unwinding->rule;
	uint8_t start = rule->op_count++;
	rule->ops[start] =
		(struct unwind_op){ unwinding->base, (uint64_t)unwinding->offset, DW_OP_bregx };
	return (struct unwind_expression){ start, rule->op_count, is_value };
}

static bool pop(struct unwinding *unwinding, uint32_t registers)
{
	struct unwind_rule *rule = unwinding->rule;
	if (!registers ||
	    rule->op_count + (size_t)__builtin_popcount(registers) >= ARRAY_SIZE(rule->ops))
		return false;
	rule->saved |= registers;
	for (; registers; registers &= registers - 1) {
		rule->registers[__builtin_ctz(registers)] = here(unwinding, false);
		unwinding->offset += WORD;
	}
	return true;
}

static bool skip(struct unwinding *unwinding, int64_t words)
{
	unwinding->offset += words * WORD;
	return true;
}

static int64_t next_number(struct opcodes *codes)
{
	int64_t number = 0;
	for (unsigned shift = 0, byte = 0x80; byte & 0x80 && shift < 32; shift += 7) {
		byte = next_opcode(codes);
		number |= (int64_t)(byte & 0x7f) << shift;
	}
	return number;
}

static bool apply(struct unwinding *unwinding, uint8_t code, struct opcodes *codes)
{
	switch (code) {
	case 0x00 ... 0x3f:
		return skip(unwinding, code + 1);
	case 0x40 ... 0x7f:
		return skip(unwinding, -(code - 0x40 + 1));
	case 0x80 ... 0x8f:
		return pop(unwinding, ((code & 0xfU) << 8 | next_opcode(codes)) << 4);
	case 0x90 ... 0x9f:
		*unwinding = (struct unwinding){ unwinding->rule, code & 0xf, 0 };
		return !(unwinding->rule->saved >> unwinding->base & 1);
	case 0xa0 ... 0xaf:
		return pop(unwinding,
			   ((2U << (code & 7)) - 1) << 4 | (code & 8 ? 1U << LINK_REGISTER : 0));
	case 0xb1:
		return pop(unwinding, next_opcode(codes) & 0xfU);
	case 0xb2:
		return skip(unwinding, 0x81 + next_number(codes));
	// The rest pop floating-point registers, the first two with a word of padding.
	case 0xb3:
		return skip(unwinding, 2 * (next_opcode(codes) & 0xf) + 3);
	case 0xb8 ... 0xbf:
		return skip(unwinding, 2 * (code & 7) + 3);
	case 0xc8 ... 0xc9:
		return skip(unwinding, 2 * (next_opcode(codes) & 0xf) + 2);
	case 0xd0 ... 0xd7:
		return skip(unwinding, 2 * (code & 7) + 2);
	default:
		return false;
	}
}

bool arm_find_rule(const struct arm_tables *tables, uint64_t address, struct unwind_rule *ret)
{
	memset(ret, 0, offsetof(struct unwind_rule, ops));
	ret->return_register = LINK_REGISTER;
	struct opcodes codes;
	if (!find_opcodes(tables, (uint32_t)address, &codes)) {
		ret->undefined = 1U << LINK_REGISTER;
		return tables->entry_point && address - tables->entry_point < START_CODE_SIZE;
	}

	struct unwinding unwinding = { ret, STACK_POINTER, 0 };
	for (uint8_t code; (code = next_opcode(&codes)) != FINISH;)
		if (!apply(&unwinding, code, &codes))
			return false;
	ret->frame_address = here(&unwinding, true);
	if (ret->saved >> PROGRAM_COUNTER & 1) {
		ret->return_register = PROGRAM_COUNTER;
		ret->is_signal_frame = ret->saved >> STACK_POINTER & 1;
	}
	return true;
}

enum effect {
	NO_EFFECT,
	GROWS_FRAME,
	POPS_REGISTERS,
	FOLLOWS_POP, ///< Comes when some of the frame, or all, has gone.
	JUMPS,
};

/** By a Thumb instruction's first half, or an ARM instruction's upper half. */
static enum effect effect_of(uint16_t half, bool is_arm)
{
	static const struct {
		uint16_t mask;
		uint16_t value;
		bool is_arm;
		uint8_t effect;
	} known[] = {
		{ 0xfe00, 0xb400, false, GROWS_FRAME },	   // push
		{ 0xffff, 0xe92d, false, GROWS_FRAME },	   // push.w
		{ 0xffbf, 0xed2d, false, GROWS_FRAME },	   // vpush
		{ 0xff80, 0xb080, false, GROWS_FRAME },	   // sub sp, #n
		{ 0xfbff, 0xf1ad, false, GROWS_FRAME },	   // sub.w sp, sp, #n
		{ 0xfbff, 0xf2ad, false, GROWS_FRAME },	   // subw sp, sp, #n
		{ 0xfe00, 0xbc00, false, POPS_REGISTERS }, // pop
		{ 0xffff, 0xe8bd, false, POPS_REGISTERS }, // pop.w
		{ 0xffff, 0xf85d, false, POPS_REGISTERS }, // ldr pc, [sp], #4
		{ 0xffbf, 0xecbd, false, FOLLOWS_POP },	   // vpop
		{ 0xff87, 0x4700, false, FOLLOWS_POP },	   // bx
		{ 0xf800, 0xe000, false, JUMPS },	   // b
		{ 0x0fff, 0x092d, true, GROWS_FRAME },	   // push
		{ 0x0fff, 0x052d, true, GROWS_FRAME },	   // push, of one register
		{ 0x0fbf, 0x0d2d, true, GROWS_FRAME },	   // vpush
		{ 0x0fff, 0x024d, true, GROWS_FRAME },	   // sub sp, sp, #n
		{ 0x0fff, 0x08bd, true, POPS_REGISTERS },  // pop
		{ 0x0fff, 0x049d, true, POPS_REGISTERS },  // pop, of one register
		{ 0x0fbf, 0x0cbd, true, FOLLOWS_POP },	   // vpop
		{ 0x0fff, 0x012f, true, FOLLOWS_POP },	   // bx
		{ 0xff00, 0xea00, true, JUMPS },	   // b
	};
	for (size_t i = 0; i < ARRAY_SIZE(known); i++)
		if (known[i].is_arm == is_arm && (half & known[i].mask) == known[i].value)
			return known[i].effect;
	return NO_EFFECT;
}

/** A sample does not say which instruction set ran, but most of ARM's have the condition 0xe. */
static bool looks_like_arm(struct cursor code)
{
	unsigned unconditional = 0;
	while (code.left)
		unconditional += cursor_u32(&code) >> 28 == 0xe;
	return unconditional >= 2;
}

// Compilers put other instructions among those that make a frame, so this looks ahead for them.
bool arm_rule_holds(const struct unwind_rule *rule, uint64_t address, struct code_sample code)
{
	struct cursor rest = cursor_over(bytes_at(code.bytes, sizeof(code.bytes)), false);
	bool is_arm = address % WORD == 0 && looks_like_arm(rest);
	for (bool is_next = true; rest.left; is_next = false) {
		uint16_t half = is_arm ? (uint16_t)(cursor_u32(&rest) >> 16) : cursor_u16(&rest);
		cursor_skip(&rest, !is_arm && half >= FIRST_WIDE_THUMB ? sizeof(half) : 0);
		enum effect effect = effect_of(half, is_arm);
		// By then the stack pointer is at the saved registers, which the rule may not
		// expect.
		if (effect == POPS_REGISTERS && is_next)
			return rule->ops->first != STACK_POINTER || !rule->ops->second;
		if (effect)
			return effect == JUMPS || (effect != GROWS_FRAME && !is_next);
	}
	return true;
}
