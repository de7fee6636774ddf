/* Scope guards. A guard cannot report failure, so files that were written are closed explicitly. */
#ifndef COMMON_CLEANUP_H
#define COMMON_CLEANUP_H

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))

/** Calls @p function with the variable's address when it goes out of scope. */
#define AUTO(function) __attribute__((cleanup(function), unused))

/** Defines NAME_guard, for AUTO() on a `struct NAME *` that NAME_destroy() releases. */
#define DEFINE_GUARD(name)                                                                         \
	static inline void name##_guard(struct name **object)                                      \
	{                                                                                          \
		name##_destroy(*object);                                                           \
	}

static inline void free_guard(void *variable)
{
	void *pointer;
	memcpy(&pointer, variable, sizeof(pointer));
	free(pointer);
}

static inline void close_guard(const int *fd)
{
	if (*fd >= 0)
		close(*fd);
}

/** For a pointer from malloc(), or a VECTOR. */
#define AUTO_FREE AUTO(free_guard)
/** For a file descriptor, or -1. */
#define AUTO_CLOSE AUTO(close_guard)

/** Takes a pointer away from its guard. */
#define TAKE(pointer)                                                                              \
	({                                                                                         \
		__auto_type taken_ = (pointer);                                                    \
		(pointer) = NULL;                                                                  \
		taken_;                                                                            \
	})

/** Takes a file descriptor away from its guard. */
static inline int take_fd(int *fd)
{
	int taken = *fd;
	*fd = -1;
	return taken;
}

#endif
