/*
 * Which recordings a profile holds, and their caveats, as lines of text. An export carries them
 * among its comments, so that it is known for the same data when it is read again.
 *
 * A line is PROVENANCE_PREFIX, a table's name and the columns of one row, in the order of the
 * schema. A number is decimal, a text is "x" and then hexadecimal, and a reference is 0, or 1 and
 * then the key of the row that it refers to. So each line stands alone, and a tool that joins the
 * comments of several files does no harm.
 */
#ifndef FORMAT_PROVENANCE_H
#define FORMAT_PROVENANCE_H

#include "format/model.h"

/** pprof does not show comments that start with '#'. */
#define PROVENANCE_PREFIX "#oparchive "

/** Starts a comment that gives a caveat to people. The lines above are what is read again. */
#define CAVEAT_PREFIX "Caveat: "

/** Names a comment that gives the start of the recording, on the clock of its samples. */
#define START_CLOCK_KEY "start clock"

/** Shows each line to @p take. It lasts only for the call. */
struct opa_error *provenance_write(const struct opa_profile *profile,
				   struct opa_error *(*take)(void *context, const char *line),
				   void *context);

/**
 * Adds the row in @p line, which has the prefix, and gives the run that it is about. Gives 0 and
 * adds no measurement if the line makes no sense, as one from a later release may not.
 */
struct opa_error *provenance_read(struct opa_profile *profile, struct opa_bytes line,
				  opa_index *ret);

#endif
