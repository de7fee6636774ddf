/* Inlined into inlined.c, so that its lines are in another file than their function. */
#define ALWAYS_INLINE static inline __attribute__((always_inline))

ALWAYS_INLINE unsigned innermost(volatile unsigned *value)
{
	return *value * *value + 7;
}

ALWAYS_INLINE unsigned middle(volatile unsigned *value)
{
	unsigned sum = 0;
	for (unsigned i = 0; i < *value; i++)
		sum += innermost(value);
	return sum;
}
