/* Self-recursion, mutual recursion, and two functions that call each other from either side. */
#include "burn.h"

#include <stdlib.h>

// NOLINTBEGIN(misc-no-recursion)
static void odd(int depth);

static NOINLINE void leaf(void)
{
	burn(40);
}

static NOINLINE void descend(int depth)
{
	if (depth)
		descend(depth - 1);
	else
		burn(150);
}

static NOINLINE void even(int depth)
{
	burn(20);
	if (depth)
		odd(depth - 1);
}

static NOINLINE void odd(int depth)
{
	leaf();
	if (depth)
		even(depth - 1);
}
// NOLINTEND(misc-no-recursion)

int main(int argc, char **argv)
{
	descend(argc > 1 ? (int)strtol(argv[1], NULL, 10) : 20);
	even(6);
	odd(3);
	return 0;
}
