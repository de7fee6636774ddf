/* Reading an archive from an input that the caller has already looked into. */
#ifndef FORMAT_READER_H
#define FORMAT_READER_H

#include "common/input.h"
#include "format/container.h"

/** How many bytes archive_starts_here() wants, so as to see past a damaged header block. */
#define ARCHIVE_PROBE_SIZE 8192

/** Whether these first bytes of a file are those of an archive, even a damaged one. */
bool archive_starts_here(struct opa_bytes start);

/** Like opa_reader_create(), but borrows @p input. */
struct opa_error *reader_create(struct input *input, struct opa_profile *profile, unsigned flags,
				struct opa_reader **ret);

/** The block that was read last. Its frame can be used only if its kind is unknown. */
struct raw_block reader_raw_block(const struct opa_reader *reader);

#endif
