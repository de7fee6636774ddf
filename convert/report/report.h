/* The figures behind opreport: costs by application and function, in classes side by side. */
#ifndef CONVERT_REPORT_REPORT_H
#define CONVERT_REPORT_REPORT_H

#include "convert/report/cost_table.h"
#include "convert/report/options.h"

/** One group of columns. Each id is one more than the real one, or 0 if it is not kept apart. */
struct report_class {
	// The key.
	uint32_t measure;
	uint32_t tgid;
	uint32_t tid;
	uint32_t cpu;

	uint32_t column;
	bool mixes_masks;
	struct cost total; ///< Of the chosen functions.
};

/** What differs between a report's classes. Only XML and JSON allow more than one thing to. */
enum class_axis {
	AXIS_EVENT,
	AXIS_TGID,
	AXIS_TID,
	AXIS_CPU,
};

struct report {
	struct view *view;
	const struct report_options *options;
	struct intern classes; ///< Of struct report_class.
	u32_vector class_of_column;
	enum class_axis axis;
	struct intern slots;	  ///< Of struct report_slot.
	uint32_t *slot_of_sample; ///< 0 if it is left out.
	/** By application and function. Includes the functions that are not chosen. */
	struct cost_table symbols;

	uint32_t *last_rows; ///< By function: the row of symbols that was found last.
	bool *is_chosen; ///< By function: --include-symbols and --exclude-symbols let it through.
	// What each is counted as, after --merge.
	uint32_t *measure_alias;
	uint32_t *function_alias;
	opa_index *image_alias;
};

/** @p report must be zeroed, and needs deinit even after a failure. */
struct opa_error *report_init(struct report *report, struct view *view,
			      const struct report_options *options);
void report_deinit(struct report *report);

/** Where a sample or an arc counts. */
struct report_slot {
	opa_index application; ///< 0 if each image counts as its own.
	uint32_t column;
};

static inline const struct report_slot *report_slot(const struct report *report, uint32_t slot)
{
	return intern_row(&report->slots, slot);
}

/** @p sample is a row of the view's profile. Returns false if the report leaves its event out. */
static inline bool report_place(const struct report *report, const struct opa_sample *sample,
				struct report_slot *ret)
{
	uint32_t slot = report->slot_of_sample[sample - opa_samples(report->view->profile)];
	*ret = *report_slot(report, slot);
	return slot;
}

bool report_place_arc(const struct report *report, const struct opa_arc *arc,
		      struct report_slot *ret);

/** Whether the sample is part of the whole that shares are taken of. */
bool report_totals_include(const struct report *report, const struct opa_sample *sample);

/** Forgets every cost, so that report_add_sample() can count some of the samples again. */
void report_clear(struct report *report);
struct opa_error *report_add_sample(struct report *report, const struct opa_sample *sample);

/** Finds or adds the row of report->symbols for a function that was seen in @p application. */
struct opa_error *report_row(struct report *report, opa_index application, uint32_t function,
			     uint32_t *ret);

static inline const struct view_function *report_function(const struct report *report, uint32_t row)
{
	return view_function(report->view, cost_table_key(&report->symbols, row).second);
}

/** The image that holds a row's function. */
static inline opa_index report_image(const struct report *report, uint32_t row)
{
	return report->image_alias[report_function(report, row)->image];
}

static inline const struct report_class *report_column(const struct report *report, size_t column)
{
	return intern_row(&report->classes, report->class_of_column.items[column]);
}

static inline const struct measure *report_measure(const struct report *report, size_t column)
{
	return &report->view->measures.items[report_column(report, column)->measure];
}

/** The total of each class, for the caller to free(). */
struct opa_error *report_totals(const struct report *report, struct cost **ret);

/**
 * The digits of the greatest total of wall-clock, for which columns make room. Other events keep
 * OProfile's layout, in which a long count pushes its line along.
 */
int report_count_digits(const struct report *report);

/** Whether any of @p costs is at least the threshold's share of its total. */
bool report_reaches_threshold(const struct report *report, const struct cost *costs,
			      const struct cost *totals);

/** An image's path or its last component, as the options ask. */
const char *report_image_name(const struct report *report, opa_index image);

/** An image with no identity but its path is whichever file the user's options led to. */
struct opa_error *report_image_path(const struct report *report, opa_index image, const char **ret);

/** Writes the report that the options ask for, in OProfile's layout. */
struct opa_error *report_write_text(struct report *report, FILE *out);
struct opa_error *report_write_xml(struct report *report, struct notices *notices, FILE *out);
struct opa_error *report_write_json(struct report *report, FILE *out);

/** Lists the functions of @p report, each with the change in its share since @p old. */
struct opa_error *report_write_difference(struct report *old, struct report *report,
					  struct notices *notices, FILE *out);

// The steps of report_init().
struct opa_error *report_choose_functions(struct report *report);
struct opa_error *report_alias_builds(struct report *report);
struct opa_error *report_find_classes(struct report *report);

#endif
