/*
 * Which functions of two views are the same one. They are matched by their stable names and the
 * file names of their images. What one side then has alone is matched by name only, since files
 * get new names and functions move between them.
 *
 * Inlined code usually counts for the function that holds it, as in opreport. But a function that
 * one build calls and the other inlines would then seem to have moved its cost. So where lines
 * show that, the function gets the cost of its inlined copies too.
 */
#ifndef CONVERT_DIFF_MATCHING_H
#define CONVERT_DIFF_MATCHING_H

#include "convert/diff/runs.h"
#include "convert/diff/statistics.h"

/** What one side knows of a function. */
struct match_side {
	uint32_t function; ///< One of the view's; 0 if the side's stacks do not have it.
	bool is_called;	   ///< It has code of its own, and is not only inlined.
	bool has_lines;
};

struct match {
	// The key: in the pool of names.
	uint32_t name;	///< 0 for all the code of an image that has no names.
	uint32_t image; ///< 0 if it is matched by name only.

	struct match_side sides[SIDE_COUNT];
};

/** Set the views and zero the rest. */
struct matching {
	const struct view *views[SIDE_COUNT];

	struct string_pool names;
	struct intern matches; ///< Of struct match.
	uint32_t *match_of_function[SIDE_COUNT];
};

/** Matches the functions in the stacks of the samples of @p runs. */
struct opa_error *matching_build(struct matching *matching,
				 const struct side_runs runs[SIDE_COUNT]);
void matching_deinit(struct matching *matching);

static inline struct match *matching_row(const struct matching *matching, uint32_t match)
{
	return intern_row(&matching->matches, match);
}

/** The match that a location's own cost counts for. 0 if no stack that is compared has it. */
uint32_t matching_at(const struct matching *matching, enum side side, opa_index location);

/** The match of one of a location's frames, or 0 if the other side could not show that frame. */
uint32_t matching_of_frame(const struct matching *matching, enum side side, opa_index location,
			   uint32_t frame);

#endif
