/* Warnings that libraries collect, and that a program's top level prints. Zeroed means none. */
#ifndef COMMON_NOTICES_H
#define COMMON_NOTICES_H

#include "common/progress.h"
#include "common/vector.h"

struct notices {
	VECTOR(char *) warnings;
	bool damaged; ///< An input was damaged or unfinished, so the exit status is 3.
	struct progress
		*progress; ///< Borrowed, and may be NULL. For long work to say how far it is.
};

void notices_deinit(struct notices *notices);

/** Adds a one-line warning, unless the same one was added lately. */
struct opa_error *notices_warn(struct notices *notices, const char *format, ...) PRINTF_LIKE(2);

/** Warns that an input is damaged or unfinished. */
#define notices_damage(notices, ...) ((notices)->damaged = true, notices_warn(notices, __VA_ARGS__))

#endif
