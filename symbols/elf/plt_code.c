#include "symbols/elf/plt_code.h"

#include <elf.h>

static bool take_text(struct cursor *code, const char *text)
{
	bool found = bytes_start_with(bytes_at(code->next, code->left), text);
	cursor_skip(code, found ? strlen(text) : 0);
	return found;
}

static bool take_word(struct cursor *code, uint32_t mask, uint32_t value, uint32_t *ret)
{
	struct cursor rest = *code;
	*ret = cursor_u32(&rest);
	if (rest.overrun || (*ret & mask) != value)
		return false;
	*code = rest;
	return true;
}

static uint64_t sign_extend(uint64_t value, unsigned bits)
{
	uint64_t sign = UINT64_C(1) << (bits - 1);
	return (value ^ sign) - sign;
}

static struct plt_stub decode_x86(bool is_i386, struct cursor code, uint64_t address,
				  uint64_t offset_table)
{
	size_t before = code.left;
	take_text(&code, is_i386 ? "\xf3\x0f\x1e\xfb" : "\xf3\x0f\x1e\xfa"); // endbr
	// mold first loads the stub's number.
	if (take_text(&code, is_i386 ? "\xb9" : "\x41\xbb"))
		cursor_u32(&code);
	take_text(&code, "\xf2"); // bnd
	// With -z retpolineplt, lld loads the slot into %r11 and does not jump through it.
	bool is_retpoline = !is_i386 && take_text(&code, "\x4c\x8b\x1d");
	bool from_table = is_i386 && take_text(&code, "\xff\xa3");
	if (!is_retpoline && !from_table && !take_text(&code, "\xff\x25"))
		return (struct plt_stub){ 0, 8 };
	uint64_t slot = sign_extend(cursor_u32(&code), 32);
	slot = is_i386 ? (uint32_t)(slot + (from_table ? offset_table : 0))
		       : slot + address + (before - code.left);
	if (is_retpoline)
		return (struct plt_stub){ slot, take_text(&code, "\xe8") ? 32 : 16 };
	// A stub that is bound lazily goes on with a push; a short one is padded with a nop.
	bool is_short =
		before - code.left < 8 && (take_text(&code, "\x66\x90") ||
					   take_text(&code, "\x90") || take_text(&code, "\xcc"));
	return (struct plt_stub){ code.overrun ? 0 : slot, is_short ? 8 : 16 };
}

static struct plt_stub decode_arm64(struct cursor code, uint64_t address)
{
	size_t before = code.left;
	uint32_t page, load, other;
	take_word(&code, UINT32_MAX, 0xd503245f, &other); // bti c
	address += before - code.left;
	if (!take_word(&code, 0x9f00001f, 0x90000010, &page) || // adrp x16
	    !take_word(&code, 0xffc003ff, 0xf9400211, &load))	// ldr x17, [x16, #offset]
		return (struct plt_stub){ 0, 4 };
	cursor_skip(&code, sizeof(uint32_t));
	take_word(&code, UINT32_MAX, 0xd503219f, &other); // autia1716
	cursor_skip(&code, sizeof(uint32_t));
	uint64_t pages = sign_extend((page >> 5 & 0x7ffff) << 2 | (page >> 29 & 3), 21);
	return (struct plt_stub){ (((address >> 12) + pages) << 12) +
					  (uint64_t)(load >> 10 & 0xfff) * 8,
				  before - code.left };
}

static uint32_t arm_constant(uint32_t instruction)
{
	uint32_t value = instruction & 0xff, turn = (instruction >> 8 & 0xf) * 2;
	return turn ? value >> turn | value << (32 - turn) : value;
}

static struct plt_stub decode_arm(struct cursor code, uint64_t address)
{
	size_t before = code.left;
	uint32_t word;
	take_word(&code, 0xffff, 0x4778, &word); // bx pc, for callers in Thumb code
	uint64_t slot = address + (before - code.left) + 8;
	if (!take_word(&code, 0xfffff000, 0xe28fc000, &word)) // add ip, pc, #constant
		return (struct plt_stub){ 0, 4 };
	do
		slot += arm_constant(word);
	while (before - code.left < 16 &&
	       take_word(&code, 0xfffff000, 0xe28cc000, &word)); // add ip, ip, #constant
	if (!take_word(&code, 0xfffff000, 0xe5bcf000, &word))	 // ldr pc, [ip, #offset]!
		return (struct plt_stub){ 0, 4 };
	return (struct plt_stub){ (uint32_t)(slot + (word & 0xfff)), before - code.left };
}

static struct plt_stub decode_s390x(struct cursor code, uint64_t address)
{
	if (!take_text(&code, "\xc0\x10")) // larl %r1
		return (struct plt_stub){ 0, 32 };
	return (struct plt_stub){ address + 2 * sign_extend(cursor_u32(&code), 32), 32 };
}

static struct plt_stub decode_riscv(struct cursor code, uint64_t address)
{
	uint32_t upper, load;
	if (!take_word(&code, 0xfff, 0xe17, &upper) ||	// auipc t3
	    !take_word(&code, 0xf8fff, 0xe0e03, &load)) // ld or lw t3, offset(t3)
		return (struct plt_stub){ 0, 16 };
	return (struct plt_stub){ address + sign_extend(upper & ~UINT32_C(0xfff), 32) +
					  sign_extend(load >> 20, 12),
				  16 };
}

bool plt_is_decoded(unsigned machine)
{
	return plt_decode(machine, (struct cursor){ 0 }, 0, 0).size != SIZE_MAX;
}

struct plt_stub plt_decode(unsigned machine, struct cursor code, uint64_t address,
			   uint64_t offset_table)
{
	// ARM's code is little-endian even where its data is not.
	code.big_endian = machine == EM_S390;
	switch (machine) {
	case EM_X86_64:
	case EM_386:
		return decode_x86(machine == EM_386, code, address, offset_table);
	case EM_AARCH64:
		return decode_arm64(code, address);
	case EM_ARM:
		return decode_arm(code, address);
	case EM_S390:
		return decode_s390x(code, address);
	case EM_RISCV:
		return decode_riscv(code, address);
	default:
		return (struct plt_stub){ 0, SIZE_MAX };
	}
}
