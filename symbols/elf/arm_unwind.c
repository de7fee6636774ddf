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

/** Known by a Thumb instruction's first half, or an ARM instruction's upper half. */
static const struct frame_instruction {
	uint16_t mask;
	uint16_t value;
	bool is_thumb;
	bool makes_frame;
} frame_instructions[] = {
	{ 0xfe00, 0xb400, true, true },	  // push
	{ 0xffff, 0xe92d, true, true },	  // push.w
	{ 0xffbf, 0xed2d, true, true },	  // vpush
	{ 0xff80, 0xb080, true, true },	  // sub sp, #n
	{ 0xfbff, 0xf1ad, true, true },	  // sub.w sp, sp, #n
	{ 0xfbff, 0xf2ad, true, true },	  // subw sp, sp, #n
	{ 0xfe00, 0xbc00, true, false },  // pop
	{ 0xffff, 0xe8bd, true, false },  // pop.w
	{ 0xffbf, 0xecbd, true, false },  // vpop
	{ 0xffff, 0xf85d, true, false },  // ldr pc, [sp], #4
	{ 0xff87, 0x4700, true, false },  // bx
	{ 0x0fff, 0x092d, false, true },  // push
	{ 0x0fff, 0x052d, false, true },  // push, of one register
	{ 0x0fbf, 0x0d2d, false, true },  // vpush
	{ 0x0fff, 0x024d, false, true },  // sub sp, sp, #n
	{ 0x0fff, 0x08bd, false, false }, // pop
	{ 0x0fff, 0x049d, false, false }, // pop, of one register
	{ 0x0fbf, 0x0cbd, false, false }, // vpop
	{ 0x0fff, 0x012f, false, false }, // bx
};

// Compilers put other instructions among those that make a frame, so this looks ahead for them.
bool arm_may_lack_frame(struct code_sample code)
{
	struct cursor halves = cursor_over(bytes_at(code.bytes, sizeof(code.bytes)), false);
	for (unsigned place = 0; halves.left; place++) {
		uint16_t half = cursor_u16(&halves);
		for (size_t i = 0; i < ARRAY_SIZE(frame_instructions); i++) {
			const struct frame_instruction *known = &frame_instructions[i];
			if ((half & known->mask) == known->value &&
			    (known->is_thumb || place % 2) &&
			    (known->makes_frame || place == !known->is_thumb))
				return true;
		}
	}
	return false;
}
