/* One line of folded stacks: frames joined by semicolons, a space and a count. */
#ifndef IMPORT_FOLDED_LINE_H
#define IMPORT_FOLDED_LINE_H

#include "common/cursor.h"

enum folded_kind {
	FOLDED_BLANK,
	FOLDED_STACK,
	FOLDED_BAD_COUNT, ///< It ends in a number, but not in a plain whole one that fits.
	FOLDED_NO_COUNT,
};

struct folded_line {
	enum folded_kind kind;
	bool is_comment;
	bool has_two_counts; ///< Or else its last frame ends in a space and a number.
	struct opa_bytes stack;
	struct opa_bytes count_text;
	int64_t count;
};

/** Passes over a byte-order mark, and space around the stack and the count. */
struct folded_line folded_parse_line(struct opa_bytes text);

/** Whether it has a semicolon that no space follows, as one does in a sentence. */
bool folded_has_callers(struct opa_bytes stack);

/** Whether a file that begins with @p start holds folded stacks. It may go on, if @p is_cut. */
bool folded_starts_here(struct opa_bytes start, bool is_cut);

#endif
