/* zlib's compress(), with the choices that it does not offer. */
#ifndef CONVERT_EXPORT_DEFLATE_H
#define CONVERT_EXPORT_DEFLATE_H

#include "common/bytes.h"
#include "common/vector.h"

#include <zlib.h>

/** As deflateInit2() and deflate() take them. */
struct deflate_options {
	int level;
	int window_bits;
	int strategy;
	int flush;
};

/** Replaces the contents of @p ret. */
struct opa_error *deflate_bytes(struct opa_bytes plain, struct deflate_options options,
				char_vector *ret);

#endif
