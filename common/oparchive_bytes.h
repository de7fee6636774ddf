#ifndef OPARCHIVE_BYTES_H
#define OPARCHIVE_BYTES_H

#include <stddef.h>

/** Borrowed bytes. They need not be text, and may hold NULs. */
struct opa_bytes {
	const char *data;
	size_t size;
};

#endif
