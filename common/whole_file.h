/* Reading all of an input into memory, for the formats that need it there. */
#ifndef COMMON_WHOLE_FILE_H
#define COMMON_WHOLE_FILE_H

#include "common/input.h"

/** Shows all of an input of up to @p limit bytes. A longer regular file is refused unread. */
struct opa_error *whole_input(struct input *input, uint64_t limit, struct opa_bytes *ret);

/** Likewise replaces the contents of @p ret. A pipe that nobody writes to counts as empty. */
struct opa_error *whole_file(const char *path, uint64_t limit, char_vector *ret);

#endif
