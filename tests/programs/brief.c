/* Works for 10 ms in a function that -DFUNCTION names: as a program, or as a library. */
#include "burn.h"

#ifndef FUNCTION
#define FUNCTION brief
#endif

NOINLINE void FUNCTION(void)
{
	for (long end = thread_milliseconds() + 10; thread_milliseconds() < end;)
		for (int i = 0; i < 50000; i++)
			__asm__ volatile("");
}

int main(void)
{
	FUNCTION();
	return 0;
}
