/* Warnings that libraries collect, and that a program's top level prints. Zeroed means none. */
#ifndef COMMON_NOTICES_H
#define COMMON_NOTICES_H

#include "common/caveat.h"
#include "common/progress.h"
#include "common/vector.h"

struct notices {
	VECTOR(char *) warnings;
	bool damaged;		   ///< An input was damaged or unfinished, so the exit status is 3.
	bool regressed;		   ///< A comparison has failed its limit, so the exit status is 4.
	struct progress *progress; ///< Borrowed, and may be NULL. Long work shows how far it is.
	VECTOR(struct caveat) caveats; ///< For the recorder to store.
	struct arena caveat_texts;
};

void notices_deinit(struct notices *notices);

/** Forgets the warnings, once they have been shown. */
void notices_clear_warnings(struct notices *notices);

/** Adds the warnings of @p from, and its damage, to @p to. */
struct opa_error *notices_pass_on(const struct notices *from, struct notices *to);

/** Adds a one-line warning, unless the same one was added lately. */
struct opa_error *notices_warn(struct notices *notices, const char *format, ...) PRINTF_LIKE(2);

/** Warns that an input is damaged or unfinished. */
#define notices_damage(notices, ...) ((notices)->damaged = true, notices_warn(notices, __VA_ARGS__))

/**
 * While recording: warns of a caveat, and keeps a copy that the recorder stores in the archive.
 * The cause is formatted from the last arguments. Raise each caveat only a few times in a run.
 */
struct opa_error *notices_caveat(struct notices *notices, struct caveat caveat, const char *format,
				 ...) PRINTF_LIKE(3);

#endif
