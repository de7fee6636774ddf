#ifndef COMMON_PREFETCH_H
#define COMMON_PREFETCH_H

/** Starts to fetch memory into the processor's cache. Any address will do. */
static inline void prefetch(const void *address)
{
	__builtin_prefetch(address);
	// Otherwise GCC drops the calls of a function that does nothing else.
	__asm__ volatile("");
}

#endif
