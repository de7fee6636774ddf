/*
 * drop_frames and keep_frames: the expressions by which a pprof file asks for some functions, and
 * all that they call, to be hidden. They are in RE2's syntax, of which the part is understood that
 * POSIX can express and that is cheap to compile.
 */
#ifndef IMPORT_PPROF_PRUNING_H
#define IMPORT_PPROF_PRUNING_H

#include "common/bytes.h"
#include "common/vector.h"

#include <regex.h>

struct name_pattern {
	char_vector source; ///< In POSIX's syntax.
	int flags;
	regex_t compiled;
	bool is_compiled;
	size_t matched; ///< Bytes, since it was compiled.
};

/** Zeroed means that nothing is dropped. */
struct pruning {
	struct name_pattern drop, keep;
	bool is_unsupported; ///< An expression was not understood, so nothing is dropped.
};

/** Either may be empty. */
struct opa_error *pruning_init(struct pruning *pruning, struct opa_bytes drop,
			       struct opa_bytes keep);
void pruning_deinit(struct pruning *pruning);

struct opa_error *pruning_drops(struct pruning *pruning, struct opa_bytes function, bool *ret);

#endif
