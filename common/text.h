/*
 * Turning recorded bytes into text that is safe to show. Valid, printable UTF-8 is kept; every
 * other byte becomes \xNN, so the result is valid UTF-8 on one line, with no terminal controls.
 */
#ifndef COMMON_TEXT_H
#define COMMON_TEXT_H

#include "common/arena.h"

#include <stdio.h>

/** Also escapes the ASCII characters in @p reserved. The result is NUL-terminated. */
struct opa_error *text_escape(struct arena *arena, struct opa_bytes bytes, const char *reserved,
			      const char **ret);

/** Writes the escaped form. Failure shows in ferror(). */
void text_print(FILE *out, struct opa_bytes bytes);

/** Room for any 64-bit number, with its sign and a NUL. */
struct number_text {
	char text[21];
};

/** As "%" PRId64, in a fraction of printf's time. The result lies within @p room. */
const char *text_decimal(struct number_text *room, int64_t value);

/** Likewise "0x%" PRIx64. */
const char *text_address(struct number_text *room, uint64_t value);

/** Lower-case hexadecimal, two digits for each byte. */
struct opa_error *text_hex(struct arena *arena, struct opa_bytes bytes, const char **ret);

/** Joins NUL-separated arguments as a shell would need them typed, and escapes the result. */
struct opa_error *text_command(struct arena *arena, struct opa_bytes arguments, const char **ret);

#endif
