/* The C side of main.go. */
#define NOINLINE __attribute__((noinline))

// NOLINTNEXTLINE(readability-identifier-naming): Go names it.
void calledBack(void);
void c_plain(void);
void c_alone(void);
long c_busy(long rounds);
void c_calls_back(void);

static volatile long sink;

static NOINLINE void c_leaf(void)
{
	for (long i = 0; i < 1000000; i++)
		sink += i;
}

void c_plain(void)
{
	c_leaf();
	sink++;
}

/** The two below put the frame pointer to other use, as most optimised code does. */
static NOINLINE void for_first(long rounds)
{
	for (long i = 0; i < rounds; i++)
		__asm__ volatile("xor %%ebp, %%ebp" ::: "rbp");
}

static NOINLINE void for_second(long rounds)
{
	for (long i = 0; i > rounds; i--)
		__asm__ volatile("xor %%ebp, %%ebp" ::: "rbp");
}

long c_busy(long rounds)
{
	if (rounds > 0)
		for_first(rounds);
	else
		for_second(rounds);
	return sink;
}

void c_alone(void)
{
	for_first(1000000);
	sink++;
}

void c_calls_back(void)
{
	calledBack();
	sink++;
}
