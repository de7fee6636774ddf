/* Nested names and values, written as indented text or as JSON, so that the two never differ. */
#ifndef CONVERT_INFO_OUTLINE_H
#define CONVERT_INFO_OUTLINE_H

#include "common/json.h"

struct outline {
	bool is_json;
	struct json json; ///< Its `out` and `error` serve text too.

	unsigned depth;
	uint32_t lists;	  ///< Bit N is set if what is open at depth N is a list.
	bool starts_item; ///< In text: the next line is the first of a list's item.
};

static inline struct outline outline_on(FILE *out, bool is_json)
{
	return (struct outline){ .is_json = is_json, .json = { .out = out, .indents = true } };
}

/** Opens an object or a list. @p key is NULL at the top, and for the items of a list. */
void outline_open(struct outline *outline, const char *key, bool is_list);
void outline_close(struct outline *outline);

/** Text leaves out an empty value, and JSON gives null. Keys and values are escaped. */
void outline_bytes(struct outline *outline, const char *key, struct opa_bytes value);
void outline_string(struct outline *outline, const char *key, const char *value);
void outline_hex(struct outline *outline, const char *key, struct opa_bytes value);

void outline_number(struct outline *outline, const char *key, int64_t value);
/** Like outline_number(), where 0 means unknown. */
void outline_known_number(struct outline *outline, const char *key, int64_t value);
/** In UTC, to the second. 0 means unknown. */
void outline_date(struct outline *outline, const char *key, int64_t nanoseconds);
void outline_flag(struct outline *outline, const char *key, bool value);

#endif
