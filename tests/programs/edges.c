/* Functions whose bounds are easy to get wrong. They must stay in this order. */
#include "burn.h"

#include <unistd.h>

__asm__(".text\n.globl sizeless\n.type sizeless, %function\nsizeless: nop\n");

static NOINLINE void follows_sizeless(void)
{
	burn(150);
}

static NOINLINE _Noreturn void never_returns(void)
{
	burn(150);
	_exit(0);
}

/** Its return address is the first byte of the next function. */
NOINLINE void ends_in_a_call(void)
{
	never_returns();
}

NOINLINE void never_runs(void)
{
	burn(1);
}

int main(void)
{
	follows_sizeless();
	ends_in_a_call();
}
