#ifndef COMMON_BITS_H
#define COMMON_BITS_H

#include <stdint.h>

static inline unsigned bit_length(uint64_t value)
{
	return value ? 64 - (unsigned)__builtin_clzll(value) : 0;
}

#endif
