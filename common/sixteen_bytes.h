/* Testing sixteen bytes at once, in whatever instructions the processor has for it. */
#ifndef COMMON_SIXTEEN_BYTES_H
#define COMMON_SIXTEEN_BYTES_H

#include <stdint.h>

/** At any address. A comparison sets every bit of each byte for which it holds. */
typedef uint8_t sixteen_bytes __attribute__((vector_size(16), aligned(1), may_alias));

/** The same bytes, for asking whether any is set. */
typedef uint64_t two_words __attribute__((vector_size(16)));

#endif
