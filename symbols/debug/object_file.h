/* An object file in memory, opened with libbfd. */
#ifndef SYMBOLS_DEBUG_OBJECT_FILE_H
#define SYMBOLS_DEBUG_OBJECT_FILE_H

#include "common/bytes.h"
#include "common/vector.h"
#include "config.h"

#include <bfd.h>

/** Zeroed means none. It must not move while it is open. */
struct object_file {
	struct opa_bytes content;
	bfd *handle;
	VECTOR(asymbol *) symbols;
};

/**
 * Fills the zeroed @p ret if libbfd knows the format of @p content, which is borrowed. It reads the
 * dynamic symbols, or else the static ones.
 */
struct opa_error *object_file_open(struct opa_bytes content, bool dynamic, struct object_file *ret);
void object_file_deinit(struct object_file *object);

#endif
