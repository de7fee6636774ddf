/* Writing JSON. The writer places commas and quotes; the caller keeps objects and lists balanced.
 */
#ifndef COMMON_JSON_H
#define COMMON_JSON_H

#include "common/bytes.h"
#include "common/error.h"

#include <stdio.h>

/** Set the first two members and zero the rest. Write errors show in ferror(). */
struct json {
	FILE *out;
	bool indents; ///< For people: a line for each value.

	unsigned depth;
	bool has_values;	 ///< What is open has some already.
	bool after_key;		 ///< The next value belongs to the key that was just written.
	struct opa_error *error; ///< The first failure, for the caller to take at the end.
};

/** @p bracket is '{' or '['. */
void json_open(struct json *json, char bracket);
/** @p bracket is '}' or ']'. */
void json_close(struct json *json, char bracket);

/** Starts a member of an object. Returns @p json, for the call that writes the value. */
struct json *json_key(struct json *json, const char *key);

/**
 * Bytes that are not printable UTF-8 are shown as in common/text.h. The output has no '<', '>' or
 * '&', so it can stand in an HTML script element.
 */
void json_bytes(struct json *json, struct opa_bytes value);
void json_string(struct json *json, const char *value);
void json_number(struct json *json, int64_t value);
/** With six significant digits; null if it is not finite. */
void json_decimal(struct json *json, double value);
/** @p value divided by 10 to the power of @p places, which is at most 18, with no rounding. */
void json_fixed_point(struct json *json, int64_t value, unsigned places);
void json_flag(struct json *json, bool value);
void json_null(struct json *json);

#endif
