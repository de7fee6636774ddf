/* Hand-written x86-64 code, and a fiber. Usage: odd_frames SCENARIO */
#include "burn.h"

#include <string.h>
#include <ucontext.h>

#define FUNCTION(name, code)                                                                       \
	void name(void);                                                                           \
	__asm__(".text; .type " #name ", @function; " #name ":" code ".size " #name ", . - " #name)
#define SPIN "mov $2000000, %ecx; 1: dec %ecx; jnz 1b;"

FUNCTION(frameless, SPIN "ret;");
FUNCTION(saves_registers, "push %rbx; push %rbp; sub $24, %rsp; xor %ebp, %ebp;" SPIN
			  "add $24, %rsp; pop %rbp; pop %rbx; ret;");
// Nothing says how much stack this takes, and it is called through a pointer.
FUNCTION(inscrutable, "mov %rsp, %rdx; mov $200, %eax; 2: push $0; dec %eax; jnz 2b;" SPIN
		      "mov %rdx, %rsp; ret;");
// As V8's builtins do, these have a frame only on a path that is not taken.
#define SLOW_PATH "push %rbp; mov %rsp, %rbp; sub $16, %rsp; leave; ret;"
FUNCTION(usually_frameless, SPIN "ret;" SLOW_PATH);
FUNCTION(usually_pushes, "nop; push $0;" SPIN "pop %rax; ret;" SLOW_PATH);
FUNCTION(dispatches, "push %rbp; mov %rsp, %rbp; lea usually_frameless(%rip), %rax; call *%rax;"
		     "lea usually_pushes(%rip), %rax; call *%rax; pop %rbp; ret;");
FUNCTION(helper, ".cfi_startproc;" SPIN "ret; .cfi_endproc;");
FUNCTION(realigns, ".cfi_startproc; mov %rsp, %rax; .cfi_def_cfa_register %rax;"
		   "sub $512, %rsp; and $-64, %rsp; call helper;"
		   "mov %rax, %rsp; .cfi_def_cfa_register %rsp; ret; .cfi_endproc;");

static NOINLINE void caller(char scenario)
{
	void (*volatile pointer)(void) = inscrutable;
	for (long end = thread_milliseconds() + 150; thread_milliseconds() < end;) {
		if (scenario == 'f')
			frameless();
		else if (scenario == 's')
			saves_registers();
		else if (scenario == 'r')
			realigns();
		else if (scenario == 'd')
			dispatches();
		else
			pointer();
	}
}

static NOINLINE void in_fiber(void)
{
	caller('r');
}

int main(int argc, char **argv)
{
	static char stack[1 << 16];
	ucontext_t home, fiber;
	if (strcmp(argv[1], "coroutine") != 0) {
		caller(argv[1][0]);
		return 0;
	}
	getcontext(&fiber);
	fiber.uc_stack = (stack_t){ .ss_sp = stack, .ss_size = sizeof(stack) };
	fiber.uc_link = &home;
	makecontext(&fiber, in_fiber, 0);
	return swapcontext(&home, &fiber);
}
