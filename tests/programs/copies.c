/* One function, both inlined and out of line. The tests put a sample on every nop. */
static inline __attribute__((always_inline)) void shared(void)
{
	__asm__ volatile("nop");
}

void (*volatile pointer)(void) = shared;

__attribute__((noinline)) void caller(void)
{
	__asm__ volatile("nop\nnop");
	shared();
#ifdef SECOND_BUILD
	__asm__ volatile("nop\nnop\nnop\nnop");
#endif
}

int main(void)
{
	caller();
	pointer();
}
