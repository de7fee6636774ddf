/* Has a likely and an unlikely branch on one line, inlined. Tests count on the lines' places. */
static volatile unsigned sink;

static inline __attribute__((always_inline)) void churn(unsigned turn)
{
	for (unsigned i = 0; i < 3; i++)
		sink = sink * 3 + turn;
}

__attribute__((noinline)) void choose(unsigned turn)
{
	turn % 16 ? churn(turn) : churn(0);
	if (turn == -1U)
		__builtin_abort();
}

int main(void)
{
	// The step has a discriminator of its own, and must take long enough to be sampled.
	for (unsigned turn = 0; turn < 100000000; turn++, sink /= 3)
		choose(turn);
	return 0;
}
