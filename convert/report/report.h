/* The figures behind opreport: costs by application and function, in classes side by side. */
#ifndef CONVERT_REPORT_REPORT_H
#define CONVERT_REPORT_REPORT_H

#include "convert/view/view.h"

#include <stdio.h>

enum merge_axis {
	MERGE_CPU = 1,
	MERGE_TID = 2,
	MERGE_TGID = 4,
	MERGE_LIB = 8, ///< Every image counts as its own application.
};

struct report_options {
	bool symbols;
	bool call_graph;
	bool accumulated;
	bool global_percent;
	bool long_filenames;
	bool no_header;
	bool reverse;
	bool show_address;
	unsigned merge; ///< Bits of enum merge_axis.
	double threshold;
};

/** One group of columns. Each id is one more than the real one, or 0 where classes do not differ.
 */
struct report_class {
	// The key.
	uint32_t measure;
	uint32_t tgid;
	uint32_t tid;
	uint32_t cpu;

	uint32_t column;
	struct cost total;
};

/** What differs between a report's classes. */
enum class_axis {
	AXIS_EVENT,
	AXIS_TGID,
	AXIS_TID,
	AXIS_CPU,
};

/** Rows that each have a cost for every class. */
struct cost_table {
	struct intern keys; ///< Of struct cost_key.
	VECTOR(struct cost) costs;
	size_t columns;
};

struct cost_key {
	uint32_t first;
	uint32_t second;
};

struct report {
	struct view *view;
	const struct report_options *options;
	struct intern classes; ///< Of struct report_class.
	u32_vector class_of_column;
	enum class_axis axis;
	struct cost_table symbols; ///< By application and function.
};

void cost_table_init(struct cost_table *table, size_t columns);
void cost_table_deinit(struct cost_table *table);

/** Finds a row, or adds one with no costs. Rows count from 1. */
struct opa_error *cost_table_row(struct cost_table *table, struct cost_key key, uint32_t *ret);

static inline struct cost_key cost_table_key(const struct cost_table *table, uint32_t row)
{
	return *(const struct cost_key *)intern_row(&table->keys, row);
}

static inline struct cost *cost_table_costs(const struct cost_table *table, uint32_t row)
{
	return table->costs.items + (size_t)(row - 1) * table->columns;
}

static inline void costs_add(struct cost *sums, const struct cost *costs, size_t columns)
{
	for (size_t i = 0; i < columns; i++)
		cost_add(&sums[i], costs[i]);
}

/** @p report must be zeroed, and needs deinit even after a failure. */
struct opa_error *report_init(struct report *report, struct view *view,
			      const struct report_options *options);
void report_deinit(struct report *report);

/** Where a sample counts: its application, and its class's column. */
struct report_slot {
	opa_index application;
	uint32_t column;
};

/** Returns false if the report leaves the sample out. */
bool report_place(const struct report *report, const struct opa_sample *sample,
		  struct report_slot *ret);

/** The application under which a function is listed when it is seen in @p application. */
opa_index report_application(const struct report *report, opa_index application, uint32_t function);

static inline const struct report_class *report_column(const struct report *report, size_t column)
{
	return intern_row(&report->classes, report->class_of_column.items[column]);
}

/** The total of each class, for the caller to free(). */
struct opa_error *report_totals(const struct report *report, struct cost **ret);

/** Whether any of @p costs is at least the threshold's share of its total. */
bool report_reaches_threshold(const struct report *report, const struct cost *costs,
			      const struct cost *totals);

/** An image's path or its last component, as the options ask. */
const char *report_image_name(const struct report *report, opa_index image);

/** Writes the report that the options ask for, in OProfile's layout. */
struct opa_error *report_write_text(struct report *report, FILE *out);

#endif
