/* opannotate's listings: source and assembly, with the samples of each line in the margin. */
#ifndef CONVERT_ANNOTATE_ANNOTATE_H
#define CONVERT_ANNOTATE_ANNOTATE_H

#include "convert/report/report.h"
#include "symbols/debug/contents.h"

typedef VECTOR(struct opa_bytes) word_vector;

/** Strings are borrowed. */
struct annotate_options {
	bool source;
	bool assembly;
	const char *output_dir;
	word_vector search_dirs;
	word_vector base_dirs;
	word_vector include_files;
	word_vector exclude_files;

	// From --objdump-params.
	bool shows_bytes;
	bool shows_line_numbers;
	bool demangles_labels;
	const char *disassembler_options;
};

struct annotator {
	struct report *report;
	struct view *view;
	const struct annotate_options *options;
	struct notices *notices;
	struct contents *contents;
	struct cost *totals; ///< By column.
	size_t columns;
	char *heading;
};

/** @p annotator must be zeroed, and needs deinit even after a failure. The rest is borrowed. */
struct opa_error *annotator_init(struct annotator *annotator, struct report *report,
				 const struct annotate_options *options, struct notices *notices);
void annotator_deinit(struct annotator *annotator);

/** Writes every sampled source file to @p out, or else into the options' output folder. */
struct opa_error *annotate_sources(struct annotator *annotator, FILE *out);

/** Writes every sampled function's instructions. Adds the symbols that they call to the profile. */
struct opa_error *annotate_assembly(struct annotator *annotator, FILE *out);

// What both listings use.

/** A sample that the report counts. */
struct annotated_sample {
	opa_index index; ///< Start from 0.
	opa_index location;
	uint32_t function;
	uint32_t column;
	struct cost cost;
};

/** Moves on to the next. Returns false after the last. */
bool annotator_next_sample(const struct annotator *annotator, struct annotated_sample *sample);

/** Adds a sample to the row with @p key. */
struct opa_error *annotator_count(struct cost_table *table, struct cost_key key,
				  const struct annotated_sample *sample);

/** Each class's count and share. */
void annotator_print_costs(const struct annotator *annotator, const struct cost *costs, FILE *out);

/** What precedes a line, up to the colon. @p costs is NULL for a line without samples. */
void annotator_print_margin(const struct annotator *annotator, const struct cost *costs, FILE *out);

/** Writes a line of a user's text, escaped but for its tabs and form feeds. */
void print_keeping_tabs(FILE *out, struct opa_bytes text);

/** The samples of all classes together. */
static inline int64_t costs_count(const struct cost *costs, size_t columns)
{
	int64_t count = 0;
	for (size_t i = 0; i < columns; i++)
		count += costs[i].count;
	return count;
}

/** A share of all the samples that are counted, in percent. */
double annotator_share(const struct annotator *annotator, int64_t count);

#endif
