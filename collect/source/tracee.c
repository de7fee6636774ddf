#include "collect/source/tracee.h"

#if defined(__x86_64__)
#include <errno.h>
#include <stddef.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/user.h>

enum {
	/** The kernel's ERESTARTNOHAND, which it acts on after the stop. */
	RESTART_UNLESS_HANDLED = 514,
	CODE_SEGMENT_32 = 0x23,
	SYS_CLOSE_32 = 6,
};

bool tracee_inspect(pid_t tid, struct tracee_registers *ret)
{
	struct user_regs_struct state;
	if (ptrace(PTRACE_GETREGS, tid, NULL, &state) != 0)
		return false;
	bool is_32_bit = state.cs == CODE_SEGMENT_32;
	*ret = (struct tracee_registers){
		.values = { state.rax, state.rbx, state.rcx, state.rdx, state.rsi, state.rdi,
			    state.rbp, state.rsp, state.rip, [16] = state.r8, state.r9, state.r10,
			    state.r11, state.r12, state.r13, state.r14, state.r15 },
		.program_counter = state.rip,
		.stack_pointer = state.rsp,
		.word_bits = is_32_bit ? 32 : 64,
	};

	// close() has done its work even when it is interrupted, so it must not be repeated.
	long call = (long)state.orig_rax;
	if (call >= 0 && call != (is_32_bit ? SYS_CLOSE_32 : SYS_close) &&
	    (long)state.rax == -EINTR) {
		state.rax = (unsigned long)-RESTART_UNLESS_HANDLED;
		ptrace(PTRACE_SETREGS, tid, NULL, &state);
	}
	return true;
}
#else
bool tracee_inspect(pid_t tid, struct tracee_registers *ret)
{
	return false;
}
#endif
