/* Which functions a report counts, and which of them it counts as one. */
#include "convert/report/report.h"

/** A demangled name may hold commas itself, so the list is searched and not split. */
static bool list_holds(const char *list, struct opa_bytes name)
{
	size_t size = strlen(list);
	for (size_t at = 0; name.size && name.size <= size - at;) {
		if (memcmp(list + at, name.data, name.size) == 0 &&
		    (at + name.size == size || list[at + name.size] == ','))
			return true;
		const char *comma = strchr(list + at, ',');
		if (!comma)
			break;
		at = (size_t)(comma - list) + 1;
	}
	return false;
}

static bool is_named(const struct view *view, const struct view_function *function,
		     const char *list)
{
	return list_holds(list, opa_text_get(view->profile, function->symbol)) ||
	       list_holds(list, bytes_of(function->name));
}

struct opa_error *report_choose_functions(struct report *report)
{
	const struct view *view = report->view;
	const char *included = report->options->include_symbols;
	const char *excluded = report->options->exclude_symbols;
	TRY(ALLOCATE(report->is_chosen, (size_t)view->functions.count + 1));
	bool any = false;
	for (uint32_t i = 1; i <= view->functions.count; i++) {
		const struct view_function *function = view_function(view, i);
		report->is_chosen[i] = (!included || is_named(view, function, included)) &&
				       !(excluded && is_named(view, function, excluded));
		any |= report->is_chosen[i];
	}
	return any ? NULL
		   : error_new(
			     OPA_ERROR_USAGE,
			     "--include-symbols and --exclude-symbols leave no function of %s; they"
			     " take whole names, as 'opreport -l' shows them",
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
