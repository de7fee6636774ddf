#include "convert/report/options.h"

#include "common/cursor.h"

enum {
	OPTION_INCLUSIVE = OPTION_LONG_ONLY,
	OPTION_JSON,
};

const struct option_spec report_choice_options[] = {
	{ 't', "threshold", "PERCENT", "leave out what has a smaller share" },
	{ 'i', "include-symbols", "PATTERN,...", "count only these functions" },
	{ 'e', "exclude-symbols", "PATTERN,...", "leave out these functions" },
	{ 'm', "merge", "cpu|tid|tgid|unitmask|lib|build|all,...", "add up across these" },
	{ 0 },
};

const struct option_spec report_layout_options[] = {
	{ 'l', "symbols", NULL, "list functions" },
	{ 'd', "details", NULL, "list functions with their sampled addresses" },
	{ 'c', "callgraph", NULL, "list functions with their callers and callees" },
	{ OPTION_INCLUSIVE, "inclusive", NULL,
	  "list functions with the total of all that they call" },
	{ 'X', "xml", NULL, "list functions as XML" },
	{ OPTION_JSON, "json", NULL, "write images, functions and groups as JSON, for scripts" },
	{ 'g', "debug-info", NULL, "add source files and lines to a list" },
	{ 'w', "show-address", NULL, "add each function's address to a list" },
	{ 'a', "accumulated", NULL, "add running totals to a list" },
	{ '%', "global-percent", NULL, "give every share as one of the grand total" },
	{ 's', "sort", "sample|image|app-name|symbol|debug|vma,...",
	  "sort by these (default: sample)" },
	{ 'r', "reverse-sort", NULL, "reverse the order" },
	{ 'f', "long-filenames", NULL, "show whole paths" },
	{ 'n', "no-header", NULL, "leave out the heading and the column titles" },
	{ 0 },
};

static const char *const merge_names[] = { "cpu", "tid",   "tgid", "unitmask",
					   "lib", "build", "all",  NULL };
static const unsigned merge_axes[] = { MERGE_CPU, MERGE_TID,   MERGE_TGID, MERGE_UNIT_MASK,
				       MERGE_LIB, MERGE_BUILD, ~0U };

struct opa_error *report_describe_merge(struct arena *arena, unsigned merge, const char **ret)
{
	struct opa_bytes list = bytes_of("");
	for (size_t i = 0; i < ARRAY_SIZE(merge_axes); i++)
		if (merge == merge_axes[i] ||
		    (merge != ~0U && (merge & merge_axes[i]) == merge_axes[i]))
			TRY(arena_format(arena, &list, "%s%s%s", list.data, list.size ? "," : "",
					 merge_names[i]));
	*ret = list.data;
	return NULL;
}

static struct opa_error *take_sort(const char *list, struct report_options *options)
{
	static const char *const names[SORT_KEY_COUNT + 1] = {
		[SORT_SAMPLE] = "sample", [SORT_IMAGE] = "image", [SORT_APPLICATION] = "app-name",
		[SORT_SYMBOL] = "symbol", [SORT_DEBUG] = "debug", [SORT_ADDRESS] = "vma",
	};
	struct cursor cursor = cursor_over(bytes_of(list), false);
	do {
		unsigned key;
		TRY(option_choice(cursor_until(&cursor, ','), names, &key));
		bool is_new = true;
		for (size_t i = 0; i < options->sort_count; i++)
			is_new &= options->sort[i] != key;
		if (is_new)
			options->sort[options->sort_count++] = key;
	} while (cursor.left);
	return NULL;
}

static struct opa_error *take_symbols(const char *list, const char **ret)
{
	if (*ret)
		return error_new(OPA_ERROR_USAGE, "give it once, with commas between the names");
	*ret = list;
	return NULL;
}

struct opa_error *report_take_option(void *context, int id, const char *value)
{
	struct report_options *options = context;
	options->details |= id == 'd';
	options->call_graph |= id == 'c';
	options->inclusive |= id == OPTION_INCLUSIVE;
	options->xml |= id == 'X';
	options->json |= id == OPTION_JSON;
	options->symbols |= id == 'l' || options->details || options->call_graph ||
			    options->inclusive || options->xml;
	options->debug_info |= id == 'g';
	options->accumulated |= id == 'a';
	options->show_address |= id == 'w' || id == 'd';
	options->global_percent |= id == '%';
	options->reverse |= id == 'r';
	options->long_filenames |= id == 'f' || id == 'X' || id == OPTION_JSON;
	options->no_header |= id == 'n';
	switch (id) {
	case 't':
		return option_decimal(value, 0, 100, &options->threshold);
	case 'm':
		return option_flags(value, merge_names, merge_axes, &options->merge);
	case 's':
		return take_sort(value, options);
	case 'i':
		return take_symbols(value, &options->include_symbols);
	case 'e':
		return take_symbols(value, &options->exclude_symbols);
	}
	return NULL;
}

struct opa_error *report_check_options(const struct report_options *options, bool is_difference)
{
	int forms = options->details + options->call_graph + options->inclusive;
	const struct {
		bool is_broken;
		const char *rule;
	} rules[] = {
		{ !options->symbols && !options->json &&
			  (options->debug_info || options->accumulated || options->show_address),
		  "--debug-info, --accumulated and --show-address need --symbols" },
		{ forms > 1, "choose one of --details, --callgraph and --inclusive" },
		{ options->xml &&
			  (options->accumulated || options->global_percent || options->inclusive),
		  "XML has no place for --accumulated, --global-percent or --inclusive" },
		{ options->global_percent && options->symbols && !options->details &&
			  !options->call_graph,
		  "in a list of functions, --global-percent needs --details or --callgraph" },
		{ options->json && (options->xml || options->accumulated),
		  "--json cannot have --xml or --accumulated" },
		{ is_difference && options->json, "for a difference as JSON, use 'opdiff --json'" },
		{ is_difference && !options->symbols, "a difference needs --symbols" },
		{ is_difference && (forms || options->xml),
		  "a difference cannot have --details, --callgraph, --inclusive or --xml" },
	};
	for (size_t i = 0; i < ARRAY_SIZE(rules); i++)
		if (rules[i].is_broken)
			return error_new(OPA_ERROR_USAGE, "%s", rules[i].rule);
	return NULL;
}
