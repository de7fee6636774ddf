/* Something that makes a profile less than the whole truth. docs/caveats.md lists them. */
#ifndef COMMON_CAVEAT_H
#define COMMON_CAVEAT_H

#include "common/arena.h"

/**
 * Strings are borrowed. Caveats with equal strings add up, so keep figures out of the strings.
 * They read "CAUSE (75.0% of UNIT); CURE", or with no total "CAUSE (12 UNIT); CURE".
 */
struct caveat {
	const char *kind;  ///< For programs: "shared-counter".
	const char *cause; ///< A clause: "cycles had no hardware counter at times".
	const char *cure;  ///< An instruction, or NULL if nothing helps.
	const char *unit;  ///< What the two figures count: "the time", "samples".
	int64_t amount;	   ///< How much is affected; 0 if it is not known.
	int64_t total;	   ///< Out of how much; 0 if it is not known.
};

/** The caveat as one line, without its newline. */
struct opa_error *caveat_format(struct arena *arena, const struct caveat *caveat, const char **ret);

#endif
