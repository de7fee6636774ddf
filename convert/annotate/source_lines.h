/* Samples added up by source file and line. Inlined code counts where it was written. */
#ifndef CONVERT_ANNOTATE_SOURCE_LINES_H
#define CONVERT_ANNOTATE_SOURCE_LINES_H

#include "convert/annotate/annotate.h"

/** Spellings such as src/../lib/a.h and lib/a.h are one file. */
struct sampled_file {
	opa_text name;	 ///< One of the spellings in the profile.
	opa_index image; ///< Of those with code from it, the one that was built first.
};

/** Something to show at a line: its own samples, or the total of a function that starts there. */
struct line_mark {
	uint32_t file;
	uint32_t line;
	uint32_t function; ///< 0 for the line's own samples.
	const struct cost *costs;
};

struct source_lines {
	struct string_pool paths;	   ///< Simplified. Files have their numbers here.
	VECTOR(struct sampled_file) files; ///< By number.
	u32_vector file_of_name;	   ///< By text.
	struct cost_table by_file;	   ///< Only the first key is used.
	struct cost_table by_line;	   ///< By file and line.
	struct cost_table by_function;	   ///< Only the first key is used.
	VECTOR(struct line_mark) marks;	   ///< By file, line and function.
};

/** Fills the zeroed @p ret, which needs deinit even after a failure. */
struct opa_error *source_lines_count(const struct annotator *annotator, struct source_lines *ret);
void source_lines_deinit(struct source_lines *lines);

#endif
