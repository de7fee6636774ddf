/* Making errors and passing them up. The convention itself is in oparchive_error.h. */
#ifndef COMMON_ERROR_H
#define COMMON_ERROR_H

#include "common/cleanup.h"
#include "common/oparchive_error.h"

#include <errno.h>
#include <stdbool.h>
#include <stdint.h>

#define PRINTF_LIKE(format_index) __attribute__((format(printf, format_index, format_index + 1)))

DEFINE_GUARD(opa_error)
#define AUTO_ERROR AUTO(opa_error_guard)

/** Returns from the calling function if @p call fails. */
#define TRY(call)                                                                                  \
	do {                                                                                       \
		struct opa_error *tried_ = (call);                                                 \
		if (tried_)                                                                        \
			return tried_;                                                             \
	} while (0)

/** Repeats a system call for as long as a signal interrupts it, and gives its result. */
#define RETRY(call)                                                                                \
	({                                                                                         \
		ssize_t result_;                                                                   \
		do                                                                                 \
			result_ = (call);                                                          \
		while (result_ < 0 && errno == EINTR);                                             \
		result_;                                                                           \
	})

struct opa_error *error_format(enum opa_error_kind kind, int errnum, const char *format, ...)
	PRINTF_LIKE(3);
struct opa_error *error_format_prefix(struct opa_error *cause, const char *format, ...)
	PRINTF_LIKE(2);
struct opa_error *error_shared_no_memory(void);

/** Tells compilers and analysers that making an error always gives one. */
#define error_made(call)                                                                           \
	({                                                                                         \
		struct opa_error *made_ = (call);                                                  \
		if (!made_)                                                                        \
			__builtin_unreachable();                                                   \
		made_;                                                                             \
	})

#define error_new(kind, ...) error_made(error_format(kind, 0, __VA_ARGS__))
#define error_no_memory() error_made(error_shared_no_memory())
/** The message is followed by ": " and the text of errno. */
#define error_system(...) error_made(error_format(OPA_ERROR_SYSTEM, errno, __VA_ARGS__))
/** Consumes @p cause, and puts the message and ": " before its own. */
#define error_prefix(cause, ...) error_made(error_format_prefix(cause, __VA_ARGS__))

/** Whether the input is at fault in a way that leaves the rest of it worth reading. */
static inline bool error_is_damage(const struct opa_error *error)
{
	return error->kind == OPA_ERROR_CORRUPT || error->kind == OPA_ERROR_TRUNCATED;
}

/** Points @p pointer at @p count zeroed objects of its type, for the caller to free(). */
#define ALLOCATE(pointer, count)                                                                   \
	(((pointer) = calloc((count) ?: 1, sizeof(*(pointer)))) ? NULL : error_no_memory())

/** Adds @p value to *sum. Totals never wrap round. */
static inline struct opa_error *checked_add(int64_t *sum, int64_t value)
{
	int64_t result;
	if (__builtin_add_overflow(*sum, value, &result))
		return error_new(OPA_ERROR_LIMIT, "a total does not fit in 64 bits");
	*sum = result;
	return NULL;
}

#endif
