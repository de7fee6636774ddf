/*
 * For recordings. The whole loop is two levels of inlining deep, so it does not matter which of its
 * instructions a processor gives the samples to. It needs no C library.
 */
#define ALWAYS_INLINE static inline __attribute__((always_inline))

unsigned outer(volatile unsigned *value);
int main(void);

ALWAYS_INLINE unsigned innermost(volatile unsigned *value)
{
	unsigned sum = 0;
	for (unsigned i = 0; i < *value; i++)
		sum += *value * *value;
	return sum;
}

ALWAYS_INLINE unsigned middle(volatile unsigned *value)
{
	return innermost(value) + *value;
}

static __attribute__((noinline)) unsigned hidden(volatile unsigned *value)
{
	return innermost(value);
}

__attribute__((noinline)) unsigned outer(volatile unsigned *value)
{
	unsigned sum = middle(value);
	return sum + hidden(value);
}

int main(void)
{
	volatile unsigned value = 10000;
	for (unsigned i = 0; i < 4000; i++)
		outer(&value);
	return 0;
}
