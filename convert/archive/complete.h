/* Reading a selection for an archive that has its names and lines. */
#ifndef CONVERT_ARCHIVE_COMPLETE_H
#define CONVERT_ARCHIVE_COMPLETE_H

#include "input/rewrite.h"
#include "symbols/debug/missing_lines.h"

/** Does rewrite_init() and rewrite_read(), adds what files can give, and warns of what is left. */
static inline struct opa_error *rewrite_read_complete(struct rewrite *rewrite,
						      struct selection *selection)
{
	rewrite->is_thorough = true;
	rewrite->marks_stacks = true;
	rewrite->coverage.lines = true;
	TRY(rewrite_init(rewrite));
	TRY(rewrite_read(rewrite, selection));
	TRY(profile_complete(rewrite->profile, COMPLETE_FUNCTION_LINES, rewrite->search,
			     rewrite->notices));
	return rewrite_warn(rewrite);
}

#endif
