/*
 * Lists of functions as users type them, for -i, -e, stack: and stack-exclude:.
 *
 * A value names a function by its mangled, whole, shown or short name. One with "::" may leave out
 * outer namespaces. A value that is no function's exact name is a shell pattern. It is matched
 * against short names, so that "*alloc*" does not take every function with a vector among its
 * parameters; or against whole names if it has a "(" or a "<".
 */
#ifndef CONVERT_VIEW_FUNCTION_PATTERNS_H
#define CONVERT_VIEW_FUNCTION_PATTERNS_H

#include "input/selection.h"

struct function_pattern {
	const char *text;
	const char *rest; ///< The list from this value on, since a name may have commas.
	bool is_exact;
	bool has_matched;
};

/** Zeroed means none. */
struct function_patterns {
	VECTOR(struct function_pattern) values;
	struct arena arena;
	bool takes_clones; ///< f stands for f.cold and f.isra.0 in C too, as it always does in C++.
};

void function_patterns_deinit(struct function_patterns *patterns);

/** Adds the values of a comma list, which is borrowed. */
struct opa_error *function_patterns_add(struct function_patterns *patterns, const char *list);

struct function_names {
	struct opa_bytes symbol; ///< Mangled, and followed by a NUL; or empty.
	const char *shown;
};

/** Tells for each of @p count functions whether a value names it. */
struct opa_error *function_patterns_match(struct function_patterns *patterns,
					  const struct function_names *functions, size_t count,
					  bool *ret);

/** Warns of each value that has matched nothing. */
struct opa_error *function_patterns_warn(const struct function_patterns *patterns,
					 const char *input_name, struct notices *notices);

/** For struct selection. Inlined functions count, where their lines can be found. */
function_finder find_stack_functions;

#endif
