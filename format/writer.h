/* What this project's own programs can do with a writer, beyond the public library. */
#ifndef FORMAT_WRITER_H
#define FORMAT_WRITER_H

#include "format/container.h"

/** Adds a block from another archive as it is, under this segment's id and next number. */
struct opa_error *writer_copy_block(struct opa_writer *writer, const struct raw_block *block);

#endif
