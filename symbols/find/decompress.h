/* Inflating a whole gzip, xz or zstd file, within the limit for ELF files. */
#ifndef SYMBOLS_FIND_DECOMPRESS_H
#define SYMBOLS_FIND_DECOMPRESS_H

#include "common/bytes.h"
#include "common/vector.h"

/** So much of a file's start tells whether it is compressed. */
#define COMPRESSED_MAGIC_SIZE 5

bool is_compressed(struct opa_bytes start);

/** Leaves @p ret empty if @p packed is damaged or not compressed. */
struct opa_error *decompress(struct opa_bytes packed, char_vector *ret);

#endif
