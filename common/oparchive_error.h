/*
 * The one error convention: a function that can fail returns NULL on success, or an error that
 * the caller owns. Results come back through the last parameters.
 */
#ifndef OPARCHIVE_ERROR_H
#define OPARCHIVE_ERROR_H

#ifdef __cplusplus
extern "C" {
#endif

enum opa_error_kind {
	OPA_ERROR_SYSTEM = 1,  ///< A system call failed; see errnum.
	OPA_ERROR_NO_MEMORY,   ///< An allocation failed.
	OPA_ERROR_TRUNCATED,   ///< The input ends too early.
	OPA_ERROR_CORRUPT,     ///< The input breaks the rules of its format.
	OPA_ERROR_UNSUPPORTED, ///< The input may be sound, but this release cannot read it.
	OPA_ERROR_LIMIT,       ///< A documented limit was passed, or a sum overflowed.
	OPA_ERROR_USAGE,       ///< The caller asked for something that makes no sense.
};

struct opa_error {
	enum opa_error_kind kind;
	int errnum;	     ///< The errno value of a system error, else 0.
	const char *message; ///< Names the file and the cause. May quote raw bytes of the input.
};

/** Accepts NULL. */
void opa_error_destroy(struct opa_error *error);

#ifdef __cplusplus
}
#endif
#endif
