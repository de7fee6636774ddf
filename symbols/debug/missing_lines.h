/* Adding to a profile the lines that it lacks, and its names with them. */
#ifndef SYMBOLS_DEBUG_MISSING_LINES_H
#define SYMBOLS_DEBUG_MISSING_LINES_H

#include "common/notices.h"
#include "format/model.h"
#include "symbols/find/file_search.h"

/** Each includes those before it. */
enum completeness {
	COMPLETE_NAMES,		 ///< Symbols and load segments. No DWARF is read.
	COMPLETE_LINES,		 ///< Lines of every location, and of its symbol's first address.
	COMPLETE_FUNCTION_LINES, ///< Lines of all the code in the symbols that stacks end in.
};

/**
 * Adds what the profile lacks, and looks for nothing that it has. Files with another identity are
 * noted in @p search. The last level goes by the profile's samples.
 */
struct opa_error *profile_complete(struct opa_profile *profile, enum completeness level,
				   struct file_search *search, struct notices *notices);

#endif
