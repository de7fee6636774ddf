/* Two levels of inlining and a static function. It needs no C library, so it builds for any CPU. */
#include "inlined.h"

unsigned outer(volatile unsigned *value);
int main(void);

static __attribute__((noinline)) unsigned hidden(volatile unsigned *value)
{
	*value ^= innermost(value) & 1;
	return *value;
}

__attribute__((noinline)) unsigned outer(volatile unsigned *value)
{
	unsigned sum = middle(value);
	return sum + hidden(value);
}

int main(void)
{
	volatile unsigned value = 1000;
	for (unsigned i = 0; i < 200000; i++)
		outer(&value);
	return 0;
}
