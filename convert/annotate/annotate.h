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
	bool has_context; ///< Show only hot lines, and so many on either side of each.
	uint32_t context;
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
	int count_width;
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

/** Code that a sample fell in or, with --inclusive, that is on its stack. */
struct annotated_place {
	opa_index location;
	uint32_t function; ///< The one whose code holds the location.
	const struct view_frame *frame;
};

/** Gives the row that @p place counts for, or leaves ret->first 0 for none. */
typedef struct opa_error *place_keyer(void *context, const struct annotated_place *place,
				      struct cost_key *ret);

/** Adds each sample to @p table once for each distinct key that its places have. */
struct opa_error *annotator_sum(const struct annotator *annotator, place_keyer *key_of,
				void *context, struct cost_table *table);

/** The bits of a line's or an instruction's mark, for --context. */
enum {
	LINE_IS_HOT = 1,
	LINE_IS_SHOWN = 2,
};

/** The mark of a line with @p costs, which may be NULL. */
char annotator_mark(const struct annotator *annotator, const struct cost *costs);

/** Marks as shown the hot lines and those around them. False if there are none. */
bool annotator_widen_marks(const struct annotator *annotator, char_vector *marks);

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

struct share_text {
	char text[32];
};

/** A sum of rows' samples as a share of all. With --inclusive, rows overlap, so it is a bound. */
struct share_text annotator_share(const struct annotator *annotator, int64_t count);

#endif
