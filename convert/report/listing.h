/* The functions that a report lists: their names as shown, their order, and which columns. */
#ifndef CONVERT_REPORT_LISTING_H
#define CONVERT_REPORT_LISTING_H

#include "convert/report/report.h"

struct source_line {
	const char *file; ///< Empty if it is not known, or not asked for.
	uint32_t line;
};

struct listed {
	uint32_t row;
	const char *name;
	const char *image;
	const char *application;
	bool is_dependent; ///< The image is not the application.
	uint64_t address;
	struct source_line source;
	const struct cost *costs;
	const struct cost *inclusive; ///< With --inclusive.
	const double *changes;	      ///< In a difference: by class, in percent, or infinite.
	bool is_gone;		      ///< In a difference: only the old profile has it.
};

struct listing {
	struct report *report;
	VECTOR(struct listed) symbols; ///< As the rows of report->symbols; more may follow.
	u32_vector order;	       ///< Places in symbols of those that are shown.
	struct cost *totals;
	const char **image_names; ///< By image, once they are needed.
	bool shows_image;
	bool shows_application;
	bool shows_changes;
	int address_digits;
	int count_digits;
};

/** Describes every row, and shows none. @p listing must be zeroed. */
struct opa_error *listing_init(struct listing *listing, struct report *report);
void listing_deinit(struct listing *listing);

/** Gives rows the totals that report_sum_stacks() found for them, which are borrowed. */
void listing_take_totals(struct listing *listing, const struct cost_table *totals);

/** Shows the chosen functions that reach the threshold, and then does listing_arrange(). */
struct opa_error *listing_choose(struct listing *listing);

/** Sorts what is shown, and settles the columns. */
void listing_arrange(struct listing *listing);

/** Orders two functions as the options' keys do, without --reverse-sort. */
int listing_compare(const struct listing *listing, const struct listed *a, const struct listed *b);

/** A frame's file and line, as the options ask for them. */
struct opa_error *report_source_line(struct report *report, const struct view_frame *frame,
				     struct source_line *ret);

static inline struct listed *listing_row(const struct listing *listing, uint32_t row)
{
	return &listing->symbols.items[row];
}

static inline const struct listed *listing_shown(const struct listing *listing, size_t place)
{
	return listing_row(listing, listing->order.items[place]);
}

#endif
