/* Spends its time 3:2:1 in three functions. Usage: thirds [CPU_SECONDS] */
#include <stdlib.h>
#include <time.h>

enum {
	STEPS = 500000
};

/** One loop serves all three, so that they run at the same speed. */
static inline __attribute__((always_inline)) unsigned long churn(unsigned long state, int steps)
{
	for (int i = 0; i < steps; i++) {
		state *= 6364136223846793005UL;
		state ^= state >> 29;
		state += 1442695040888963407UL;
	}
	// Asking for the frame makes even a leaf function have one, so that its caller can be
	// found.
	return state + (unsigned long)__builtin_frame_address(0);
}

static __attribute__((noinline)) unsigned long heavy(unsigned long state)
{
	return churn(state, 3 * STEPS);
}

static __attribute__((noinline)) unsigned long medium(unsigned long state)
{
	return churn(state, 2 * STEPS);
}

static __attribute__((noinline)) unsigned long light(unsigned long state)
{
	return churn(state, STEPS);
}

int main(int argc, char **argv)
{
	double seconds = argc > 1 ? strtod(argv[1], NULL) : 2;
	volatile unsigned long state = 1;
	while ((double)clock() < seconds * CLOCKS_PER_SEC)
		state = light(medium(heavy(state)));
	return 0;
}
