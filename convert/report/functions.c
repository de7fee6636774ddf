/* Which functions a report counts, and which of them it counts as one. */
#include "convert/report/report.h"
#include "convert/view/function_patterns.h"

/** Sets report->is_chosen to @p verdict for the functions that @p list names. */
static struct opa_error *apply_list(struct report *report, const char *list, bool verdict)
{
	const struct view *view = report->view;
	uint32_t count = view->functions.count;
	AUTO(function_patterns_deinit) struct function_patterns patterns = { 0 };
	AUTO_FREE struct function_names *names = NULL;
	AUTO_FREE bool *matches = NULL;
	TRY(function_patterns_add(&patterns, list));
	TRY(ALLOCATE(names, (size_t)count));
	TRY(ALLOCATE(matches, (size_t)count));
	for (uint32_t i = 0; i < count; i++) {
		const struct view_function *function = view_function(view, i + 1);
		names[i] = (struct function_names){ opa_text_get(view->profile, function->symbol),
						    function->name };
	}
	TRY(function_patterns_match(&patterns, names, count, matches));
	for (uint32_t i = 0; i < count; i++)
		if (matches[i])
			report->is_chosen[i + 1] = verdict;
	return function_patterns_warn(&patterns, view->name, view->notices);
}

struct opa_error *report_choose_functions(struct report *report)
{
	const struct view *view = report->view;
	const struct report_options *options = report->options;
	TRY(ALLOCATE(report->is_chosen, (size_t)view->functions.count + 1));
	for (uint32_t i = 1; i <= view->functions.count; i++)
		report->is_chosen[i] = !options->include_symbols;
	if (options->include_symbols)
		TRY(apply_list(report, options->include_symbols, true));
	if (options->exclude_symbols)
		TRY(apply_list(report, options->exclude_symbols, false));
	for (uint32_t i = 1; i <= view->functions.count; i++)
		if (report->is_chosen[i])
			return NULL;
	return error_new(
		OPA_ERROR_USAGE,
		"--include-symbols and --exclude-symbols leave no function of %s; 'opreport -l' lists them",
		view->name);
}

struct alias {
	// The key.
	opa_index image;
	opa_text text;

	uint32_t first;
};

/** Gives the first thing that was seen with the key of @p alias. */
static struct opa_error *find_first(struct intern *aliases, struct alias alias, uint32_t *ret)
{
	const struct alias *found;
	TRY(intern_get(aliases, &alias, &found));
	*ret = found->first;
	return NULL;
}

struct opa_error *report_alias_builds(struct report *report)
{
	const struct view *view = report->view;
	opa_index image_count = opa_count(view->profile, OPA_IMAGES);
	TRY(ALLOCATE(report->image_alias, (size_t)image_count + 1));
	TRY(ALLOCATE(report->function_alias, (size_t)view->functions.count + 1));
	// An address means nothing in another build.
	bool merges = report->options->merge & MERGE_BUILD && !report->options->details;
	AUTO(intern_deinit) struct intern images = INTERN_OF(struct alias, text);
	AUTO(intern_deinit) struct intern functions = INTERN_OF(struct alias, text);
	AUTO_FREE bool *has_builds = NULL;
	TRY(ALLOCATE(has_builds, (size_t)image_count + 1));

	for (opa_index i = 1; i <= image_count; i++) {
		opa_index *alias = &report->image_alias[i];
		opa_text path = opa_images(view->profile)[i].path;
		*alias = i;
		if (merges && path)
			TRY(find_first(&images, (struct alias){ 0, path, i }, alias));
		has_builds[*alias] |= *alias != i;
	}
	for (uint32_t i = 1; i <= view->functions.count; i++) {
		const struct view_function *function = view_function(view, i);
		struct alias key = { report->image_alias[function->image], function->symbol, i };
		report->function_alias[i] = i;
		if (has_builds[key.image] && function->kind != FUNCTION_UNNAMED)
			TRY(find_first(&functions, key, &report->function_alias[i]));
	}
	return NULL;
}
