/* Reading a gzip, xz or zstd file as the stream of what it holds. */
#ifndef COMMON_DECOMPRESS_H
#define COMMON_DECOMPRESS_H

#include "common/inflation.h"
#include "common/input.h"

enum compression {
	COMPRESSION_NONE,
	COMPRESSION_GZIP,
	COMPRESSION_XZ,
	COMPRESSION_ZSTD,
};

/** So much of a file's start tells how it is compressed. */
#define COMPRESSION_MAGIC_SIZE 16

enum compression compression_of(struct opa_bytes start);

/** The name of the program that writes and unpacks it. */
const char *compression_name(enum compression compression);

struct decompressor;

/** Takes one layer of @p compression off @p packed, which is borrowed. */
struct opa_error *decompressor_create(struct input *packed, enum compression compression,
				      struct inflation limit, struct decompressor **ret);
void decompressor_destroy(struct decompressor *decompressor);
DEFINE_GUARD(decompressor)

/**
 * The inflated bytes. Reading past the limit is an error. Damage is not: it ends the input and sets
 * its `fault`. Checksums come last, so only an input that was read to its end is known to be sound.
 */
struct input *decompressor_output(struct decompressor *decompressor);

/** Whether the error that reading gave was for the limit. It names no file. */
bool decompressor_passed_limit(const struct decompressor *decompressor);

#endif
