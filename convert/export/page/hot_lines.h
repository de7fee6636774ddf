/*
 * The sampled lines of the sources that an archive holds. Sources that are only on this machine are
 * never read, since a page is passed on.
 */
#ifndef CONVERT_EXPORT_PAGE_HOT_LINES_H
#define CONVERT_EXPORT_PAGE_HOT_LINES_H

#include "convert/view/view.h"

/** Its texts are in the pool. */
struct hot_line {
	uint32_t file; ///< The last part of its path.
	uint32_t number;
	uint32_t text;
};

/** Zeroed means none. */
struct hot_lines {
	VECTOR(struct hot_line) lines; ///< Line 1 is item 0.
	struct string_pool texts;
};

void hot_lines_deinit(struct hot_lines *lines);

/**
 * Adds the lines of the samples for which @p is_chosen is not 0. Gives each location's line, or 0,
 * in an array that the caller frees.
 */
struct opa_error *hot_lines_add(struct hot_lines *lines, const struct view *view,
				const uint32_t *is_chosen, uint32_t **ret);

#endif
