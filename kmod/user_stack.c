// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * Following a user's frame pointers from a hard interrupt. The stack is read without
 * faulting, and is not trusted: mappings.c checks every address that comes of it.
 */
#include <linux/compat.h>
#include <linux/mm.h>
#include <linux/ptrace.h>
#include <linux/sizes.h>
#include <linux/uaccess.h>

#include "internal.h"

/* Each step replaces pc and fp by the caller's. */
struct opa_walk {
	struct pt_regs *regs;
	bool has_mmap_lock;
	bool is_innermost;
	unsigned long pc;
	unsigned long fp;
	unsigned long code_start; /* of memory that was last found to hold code */
	unsigned long code_end;
};

static __maybe_unused bool opa_peek(unsigned long address, void *to, size_t size)
{
	return !copy_from_user_nofault(to, (const void __user *)address, size);
}

/* 0 if it cannot be read. */
static __maybe_unused u32 opa_peek_u32(unsigned long address)
{
	u32 word;

	return opa_peek(address, &word, sizeof(word)) ? word : 0;
}

/* The usual frame record: the caller's frame pointer, and then the return address. */
static __maybe_unused bool opa_step_record(struct opa_walk *walk, bool is_32_bit)
{
	u64 wide[2];
	u32 narrow[2];

	if (is_32_bit ? !opa_peek(walk->fp, narrow, sizeof(narrow)) :
			!opa_peek(walk->fp, wide, sizeof(wide)))
		return false;
	walk->fp = is_32_bit ? narrow[0] : wide[0];
	walk->pc = is_32_bit ? narrow[1] : wide[1];
	return true;
}

#if defined(CONFIG_ARM) || defined(CONFIG_ARM64)
/*
 * Four bytes of code, or 0. A word from the stack may point at a device's
 * registers, where even a read has effects, so nothing but code is touched.
 * Without the lock, only the program's own is known.
 */
static u32 opa_peek_code(struct opa_walk *walk, u32 address)
{
	__le32 code;

	if (walk->has_mmap_lock && (address < walk->code_start || address >= walk->code_end)) {
		struct vm_area_struct *vma = find_vma(current->mm, address);

		if (!vma || (vma->vm_flags & (VM_EXEC | VM_IO | VM_PFNMAP)) != VM_EXEC)
			return 0;
		walk->code_start = vma->vm_start;
		walk->code_end = vma->vm_end;
	}
	if (address < walk->code_start || (u64)address + sizeof(code) > walk->code_end)
		return 0;
	return opa_peek(address, &code, sizeof(code)) ? le32_to_cpu(code) : 0;
}

/* Whether the instruction before a 32-bit ARM or Thumb address is a BL or a BLX. */
static bool opa_follows_call(struct opa_walk *walk, u32 address)
{
	u32 code = opa_peek_code(walk, (address & ~1U) - 4);
	u32 low = code & 0xffff, high = code >> 16;

	if (address & 1)
		return ((low & 0xf800) == 0xf000 && (high & 0xc000) == 0xc000) ||
		       (high & 0xff87) == 0x4780;
	return (high & 0x0f00) == 0x0b00 || (high & 0xfe00) == 0xfa00 ||
	       ((high & 0x0fff) == 0x012f && (low & 0xfff0) == 0xff30);
}

/* Whether a saved pc is that of "push {..., fp, ip, lr, pc}". */
static bool opa_follows_apcs_push(struct opa_walk *walk, u32 address)
{
	return (opa_peek_code(walk, address - 8) & 0xfffff800) == 0xe92dd800;
}

/*
 * Compilers disagree on what a 32-bit ARM frame pointer points at. A layout is
 * believed only if the address that it gives follows a call.
 *
 *                     fp - 12   fp - 4   fp    fp + 4
 *   GCC                         fp       lr
 *   GCC, in a leaf                       fp
 *   GCC -mapcs-frame  fp        lr       pc
 *   Clang                                fp    lr
 *
 * GCC's Thumb frames have no fixed layout.
 */
static bool opa_step_arm(struct opa_walk *walk, bool is_thumb, u32 lr)
{
	unsigned long fp = walk->fp;
	u32 word = opa_peek_u32(fp);

	if (!is_thumb && opa_follows_call(walk, word)) {
		walk->pc = word;
		walk->fp = opa_peek_u32(fp - 4);
	} else if (!is_thumb && opa_follows_apcs_push(walk, word)) {
		walk->pc = opa_peek_u32(fp - 4);
		walk->fp = opa_peek_u32(fp - 12);
	} else if (!is_thumb && walk->is_innermost && word > fp && word - fp < SZ_64K &&
		   opa_follows_call(walk, opa_peek_u32(word))) {
		walk->pc = lr;
		walk->fp = word;
	} else {
		walk->pc = opa_peek_u32(fp + 4);
		walk->fp = word;
	}

	if (!opa_follows_call(walk, walk->pc))
		return false;
	/* Code of the other instruction set keeps its frame pointer in another register. */
	if ((walk->pc & 1) != is_thumb)
		walk->fp = 0;
	walk->pc &= ~1UL;
	return true;
}
#endif

#if defined(CONFIG_X86)
static unsigned long opa_first_fp(struct pt_regs *regs)
{
	return user_64bit_mode(regs) ? regs->bp : (u32)regs->bp;
}

static bool opa_step(struct opa_walk *walk)
{
	return opa_step_record(walk, !user_64bit_mode(walk->regs));
}
#elif defined(CONFIG_ARM)
static unsigned long opa_first_fp(struct pt_regs *regs)
{
	return thumb_mode(regs) ? regs->ARM_r7 : regs->ARM_fp;
}

static bool opa_step(struct opa_walk *walk)
{
	return opa_step_arm(walk, thumb_mode(walk->regs), walk->regs->ARM_lr);
}
#elif defined(CONFIG_ARM64)
static unsigned long opa_first_fp(struct pt_regs *regs)
{
	if (!compat_user_mode(regs))
		return regs->regs[29];
	return (u32)regs->regs[compat_thumb_mode(regs) ? 7 : 11];
}

static bool opa_step(struct opa_walk *walk)
{
	if (compat_user_mode(walk->regs))
		return opa_step_arm(walk, compat_thumb_mode(walk->regs), walk->regs->compat_lr);
	if (!opa_step_record(walk, false))
		return false;
	/* The top bits may hold a signature. */
	walk->pc &= TASK_SIZE_64 - 1;
	return true;
}
#else
static unsigned long opa_first_fp(struct pt_regs *regs)
{
	return 0;
}

static bool opa_step(struct opa_walk *walk)
{
	return false;
}
#endif

unsigned int opa_user_frames(struct pt_regs *regs, bool has_mmap_lock, unsigned long *frames,
			     unsigned int room)
{
	struct opa_walk walk = {
		.regs = regs,
		.has_mmap_lock = has_mmap_lock,
		.pc = instruction_pointer(regs),
		.fp = opa_first_fp(regs),
		.code_start = current->mm->start_code,
		.code_end = current->mm->end_code,
	};
	unsigned long lowest = user_stack_pointer(regs);
	unsigned int count = 0;

	frames[count++] = walk.pc;
	/* Frames lie ever higher in the stack, which also rules out loops. */
	while (count < room && walk.fp >= lowest && IS_ALIGNED(walk.fp, sizeof(u32))) {
		lowest = walk.fp + 1;
		walk.is_innermost = count == 1;
		if (!opa_step(&walk) || !walk.pc)
			break;
		frames[count++] = walk.pc;
	}
	return count;
}
