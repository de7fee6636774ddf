/* Needs no C library, so that it can be built for i386 on a machine that has none for it. */
#define NOINLINE __attribute__((noinline))

static NOINLINE void inner(void)
{
	for (volatile int i = 0; i < 150000000; i++)
		continue;
}

static NOINLINE void outer(void)
{
	inner();
}

void begin(void)
{
	__asm__(".cfi_undefined eip");
	outer();
	__asm__ volatile("int $0x80" : : "a"(1), "b"(0));
}
