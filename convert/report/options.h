/* What a report can be asked for, and the command-line options that ask. */
#ifndef CONVERT_REPORT_OPTIONS_H
#define CONVERT_REPORT_OPTIONS_H

#include "common/arena.h"
#include "common/program.h"

enum merge_axis {
	MERGE_CPU = 1,
	MERGE_TID = 2,
	MERGE_TGID = 4,
	MERGE_LIB = 8, ///< Every image counts as its own application.
	MERGE_UNIT_MASK = 16,
	MERGE_BUILD = 32, ///< Images with one path are one, and so are its functions with one name.
};

/** In the order in which they settle ties. */
enum sort_key {
	SORT_SAMPLE,
	SORT_IMAGE,
	SORT_APPLICATION,
	SORT_SYMBOL,
	SORT_DEBUG,
	SORT_ADDRESS,
	SORT_KEY_COUNT
};

/** Zeroed means the summary by image. Strings are borrowed. */
struct report_options {
	bool symbols;
	bool details;
	bool call_graph;
	bool inclusive;
	bool xml;
	bool json;
	bool debug_info;
	bool accumulated;
	bool global_percent;
	bool long_filenames;
	bool no_header;
	bool reverse;
	bool show_address;
	unsigned merge; ///< Bits of enum merge_axis.
	double threshold;
	const char *include_symbols; ///< A comma list, or NULL.
	const char *exclude_symbols;
	enum sort_key sort[SORT_KEY_COUNT]; ///< The keys that come before the others.
	size_t sort_count;
	uint32_t first_measure;
	uint32_t measure_count; ///< 0 for all.
	const char *title;	///< Of an XML document; escaped.
};

/** --merge, --include-symbols, --exclude-symbols and --threshold, which opannotate has too. */
extern const struct option_spec report_choice_options[];
/** The options that are opreport's alone. */
extern const struct option_spec report_layout_options[];

/** Takes an option of either table. @p context is a struct report_options. */
struct opa_error *report_take_option(void *context, int id, const char *value);

/** The list that --merge would take for these bits. */
struct opa_error *report_describe_merge(struct arena *arena, unsigned merge, const char **ret);

/** Fails if options contradict one another, or need another. */
struct opa_error *report_check_options(const struct report_options *options, bool is_difference);

#endif
