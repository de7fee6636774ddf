// SPDX-License-Identifier: GPL-2.0 OR MIT
/* The stack of the kernel code that a hard interrupt stopped. */
#include <linux/ptrace.h>
#include <linux/stacktrace.h>
#include <linux/string.h>
#include <linux/version.h>

#ifdef CONFIG_ARM
#include <asm/stacktrace.h>
#endif

#include "internal.h"

#if defined(CONFIG_ARM)
struct opa_trace {
	unsigned long *frames;
	unsigned int count;
	unsigned int room;
};

static bool opa_trace_add(void *data, unsigned long pc)
{
	struct opa_trace *trace = data;

	trace->frames[trace->count++] = pc & ~1UL;
	return trace->count < trace->room;
}

#if LINUX_VERSION_CODE < KERNEL_VERSION(6, 2, 0)
static int opa_trace_visit(struct stackframe *frame, void *data)
{
	return !opa_trace_add(data, frame->pc);
}
#else
#define opa_trace_visit opa_trace_add
#endif

/* From here, a Thumb-2 kernel's walk would end with the interrupt's own stack. */
static unsigned int opa_kernel_callers(struct pt_regs *regs, unsigned long *frames,
				       unsigned int room)
{
	struct opa_trace trace = { .frames = frames, .room = room };
	struct stackframe frame = {};

	arm_get_current_stackframe(regs, &frame);
	walk_stackframe(&frame, opa_trace_visit, &trace);
	return trace.count;
}
#elif defined(CONFIG_STACKTRACE)
/* The walk from given registers is not exported, so this one starts here and drops the top. */
static unsigned int opa_kernel_callers(struct pt_regs *regs, unsigned long *frames,
				       unsigned int room)
{
	unsigned int count = stack_trace_save(frames, room, 0), top = 0;
	unsigned long pc = instruction_pointer(regs);

	while (top < count && frames[top] != pc)
		top++;
	/* If the walk ran out of room, a second one has all of it for what is wanted. */
	if (count == room && top < count) {
		count = stack_trace_save(frames, room, top);
		top = frames[0] == pc ? 0 : count;
	}
	memmove(frames, frames + top, (count - top) * sizeof(*frames));
	return count - top;
}
#else
static unsigned int opa_kernel_callers(struct pt_regs *regs, unsigned long *frames,
				       unsigned int room)
{
	return 0;
}
#endif

unsigned int opa_kernel_frames(struct pt_regs *regs, unsigned long *frames, unsigned int room)
{
	unsigned int count = room > 1 ? opa_kernel_callers(regs, frames, room) : 0;

	frames[0] = instruction_pointer(regs);
	return max(count, 1U);
}
