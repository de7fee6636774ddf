/*
 * The tables that name one track's stacks. Each track has its own, with only the rows that it uses.
 * A table is an object of columns, and its rows count from 0.
 */
#ifndef CONVERT_EXPORT_FIREFOX_STACKS_H
#define CONVERT_EXPORT_FIREFOX_STACKS_H

#include "common/json.h"
#include "convert/view/view.h"

struct firefox_stacks {
	struct view *view;
	struct intern stacks, frames, functions, images;
	struct intern symbols; ///< The functions into which others were inlined.
	struct string_pool strings;

	struct intern libraries;   ///< The images of all tracks so far.
	uint32_t track;		   ///< Counts the calls of firefox_stacks_clear().
	struct known_stack *known; ///< By the profile's stack.
	u32_vector unknown;
};

struct opa_error *firefox_stacks_init(struct firefox_stacks *stacks, struct view *view);
void firefox_stacks_deinit(struct firefox_stacks *stacks);

/** Empties the tables for the next track. */
void firefox_stacks_clear(struct firefox_stacks *stacks);

/** Gives the row of the stack table for a sample, and adds what that needs. */
struct opa_error *firefox_stacks_add(struct firefox_stacks *stacks, const struct opa_sample *sample,
				     uint32_t *ret);

/** Writes the tables as members of the track's object. */
void firefox_stacks_write(const struct firefox_stacks *stacks, struct json *json);

/** Writes the lists that the tables of all tracks refer to: libraries, after the last track. */
void firefox_write_categories(struct json *json);
void firefox_write_libraries(const struct firefox_stacks *stacks, struct json *json);

#endif
