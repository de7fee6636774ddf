/* Takes a tenth of its page faults slowly, and then nine tenths at full speed. */
#include "tests/programs/burn.h"

#include <sys/mman.h>
#include <unistd.h>

enum {
	SLOW_PAGES = 4000,
	FAST_PAGES = 9 * SLOW_PAGES,
};

static NOINLINE void slow(volatile char *memory, long page_size)
{
	for (long i = 0; i < SLOW_PAGES; i++) {
		memory[i * page_size] = 1;
		for (int j = 0; j < 100000; j++)
			__asm__ volatile("");
	}
}

static NOINLINE void fast(volatile char *memory, long page_size)
{
	for (long i = 0; i < FAST_PAGES; i++)
		memory[i * page_size] = 1;
}

int main(void)
{
	long page_size = sysconf(_SC_PAGESIZE);
	size_t size = (size_t)page_size * (SLOW_PAGES + FAST_PAGES);
	char *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (memory == MAP_FAILED)
		return 1;
	madvise(memory, size, MADV_NOHUGEPAGE);
	slow(memory, page_size);
	fast(memory + SLOW_PAGES * page_size, page_size);
	return 0;
}
