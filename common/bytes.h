/* Comparing and slicing borrowed bytes. */
#ifndef COMMON_BYTES_H
#define COMMON_BYTES_H

#include "common/oparchive_bytes.h"

#include <ctype.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

/** The two arguments of a "%.*s" conversion. */
#define BYTES_FORMAT(bytes) (int)(bytes).size, (bytes).data

static inline struct opa_bytes bytes_at(const void *data, size_t size)
{
	return (struct opa_bytes){ data ?: "", size };
}

/** NULL gives no bytes. */
static inline struct opa_bytes bytes_of(const char *string)
{
	return bytes_at(string, string ? strlen(string) : 0);
}

static inline int bytes_compare(struct opa_bytes a, struct opa_bytes b)
{
	size_t shared = a.size < b.size ? a.size : b.size;
	int order = shared ? memcmp(a.data, b.data, shared) : 0;
	return order ?: (a.size > b.size) - (a.size < b.size);
}

static inline bool bytes_equal(struct opa_bytes a, struct opa_bytes b)
{
	return a.size == b.size && bytes_compare(a, b) == 0;
}

static inline bool bytes_are(struct opa_bytes bytes, const char *string)
{
	return bytes_equal(bytes, bytes_of(string));
}

static inline bool bytes_start_with(struct opa_bytes bytes, const char *prefix)
{
	size_t size = strlen(prefix);
	return bytes.size >= size && (!size || memcmp(bytes.data, prefix, size) == 0);
}

static inline bool bytes_end_with(struct opa_bytes bytes, const char *suffix)
{
	size_t size = strlen(suffix);
	return bytes.size >= size &&
	       bytes_are(bytes_at(bytes.data + bytes.size - size, size), suffix);
}

static inline struct opa_bytes bytes_trim_end(struct opa_bytes text)
{
	while (text.size && isspace((unsigned char)text.data[text.size - 1]))
		text.size--;
	return text;
}

/** Without white space at either end. */
static inline struct opa_bytes bytes_trim(struct opa_bytes text)
{
	text = bytes_trim_end(text);
	while (text.size && isspace((unsigned char)text.data[0]))
		text = bytes_at(text.data + 1, text.size - 1);
	return text;
}

/** Without the UTF-8 byte-order mark that some editors put first. */
static inline struct opa_bytes bytes_without_mark(struct opa_bytes text)
{
	return bytes_start_with(text, "\xef\xbb\xbf") ? bytes_at(text.data + 3, text.size - 3)
						      : text;
}

/** What follows the last slash. */
static inline struct opa_bytes bytes_base_name(struct opa_bytes path)
{
	const char *slash = path.size ? memrchr(path.data, '/', path.size) : NULL;
	return slash ? bytes_at(slash + 1, (size_t)(path.data + path.size - slash - 1)) : path;
}

#endif
