/* Calls a short function so often that many samples find its frame half made. */
#include "burn.h"

static volatile int counter;

static NOINLINE void leaf(volatile int *room)
{
	room[counter & 1] = counter;
}

static NOINLINE void brief(void)
{
	volatile int room[2];
	leaf(room);
	counter += room[0] & 1;
	leaf(room);
}

static NOINLINE void outer(void)
{
	for (int i = 0; i < 1000; i++)
		brief();
}

int main(void)
{
	while (thread_milliseconds() < 500)
		outer();
	return 0;
}
