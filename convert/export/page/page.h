/*
 * A profile as one HTML page, which needs no other file. The page holds a tree of calls, and rows
 * that put a cost on a node at a time and in a context. The scripts in this folder add up the rows
 * that the reader chooses.
 *
 * The caller fills in the description and the functions, adds the samples of one view, or of two
 * for a difference, and writes the page.
 */
#ifndef CONVERT_EXPORT_PAGE_PAGE_H
#define CONVERT_EXPORT_PAGE_PAGE_H

#include "convert/export/page/hot_lines.h"
#include "convert/view/call_tree.h"

/** Every `const char *` here is escaped, and borrowed. */
struct page_function {
	const char *name;
	const char *long_name; ///< NULL if it is the same.
	const char *image;     ///< NULL if it has none.
	bool is_task;	       ///< It is no function, but the process or thread above its stacks.
	bool has_changed;      ///< In a difference, by more than noise.
};

/** Something that the page can show: one value of one measure. */
struct page_event {
	uint32_t measure;
	bool shows_count;
	bool has_waits; ///< It is wall-clock.
	const char *name;
	const char *unit;
	const char *count_name; ///< If a count is shown beside the weight; otherwise "".
};

/** What a row can be chosen by, besides its time. Names are in the page's pool. */
struct page_context {
	uint32_t measure;
	uint32_t side; ///< In a difference, 1 for the new one.
	uint32_t host;
	uint32_t process;
	uint32_t thread;
	uint32_t thread_id; ///< Plus 1; 0 if it is not known.
	uint32_t labels;
};

/** Like a row of OPA_LABELS. */
struct page_label {
	uint32_t parent;
	uint32_t key;
	uint32_t value;
};

struct page_row {
	uint32_t node;
	uint32_t context;
	uint32_t bin;  ///< 0 if it has no time.
	uint32_t line; ///< Among the hot lines; 0 if its source is not in the archive.
	struct cost cost;
};

struct page {
	const char *title;
	const char *summary; ///< For a difference: what became of the total. Otherwise NULL.
	bool is_inclusive;   ///< For a difference: has_changed is about total cost, and not own.
	double scales[2];    ///< For a difference: what a weight of 1 costs, by side.
	VECTOR(const char *) caveats;
	VECTOR(struct page_event) events;	///< The first is shown at first.
	VECTOR(struct page_function) functions; ///< Item 0 is not used.
	const struct time_bins *time_bins;	///< NULL if no times are shown.
	int64_t start_time;			///< Of the earliest run; 0 if none has a date.

	struct intern tree; ///< Of struct call_node.
	struct intern contexts;
	struct intern labels;
	struct string_pool names;
	struct hot_lines lines;
	VECTOR(struct page_row) rows;
	struct arena arena;
};

struct page_samples {
	const struct view *view;
	const uint32_t *measures; ///< By sample: as in struct page_event, or 0 to leave it out.
	uint32_t side;
	bool shows_tasks; ///< Several processes, and threads that wait, are the roots of the tree.
	struct frame_namer namer; ///< It gives the page's functions.
};

/** @p page is zeroed. */
void page_init(struct page *page);
void page_deinit(struct page *page);

struct page_function page_function_of(const struct view *view, uint32_t index);

struct opa_error *page_add_samples(struct page *page, const struct page_samples *samples);

/** Renumbers and sorts the rows. The caller checks @p out for write errors. */
struct opa_error *page_write(struct page *page, FILE *out);

#endif
