#ifndef COMMON_RANDOM_H
#define COMMON_RANDOM_H

#include "common/error.h"

#include <stddef.h>

/** Up to 16 bytes that no other call gives, for names and ids. It never waits for entropy. */
struct opa_error *random_bytes(void *buffer, size_t size);

#endif
