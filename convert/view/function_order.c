/* Numbering functions by what they are, so that no output depends on the order of a profile's rows.
 */
#include "convert/view/view.h"

static int compare_texts(const struct opa_profile *profile, opa_text a, opa_text b)
{
	return a == b ? 0 : bytes_compare(opa_text_get(profile, a), opa_text_get(profile, b));
}

static int compare_functions(const void *left, const void *right, void *context)
{
	const struct view *view = context;
	const struct opa_profile *profile = view->profile;
	const struct view_function *a = view_function(view, *(const uint32_t *)left);
	const struct view_function *b = view_function(view, *(const uint32_t *)right);
	const struct opa_image *first = &opa_images(profile)[a->image];
	const struct opa_image *second = &opa_images(profile)[b->image];
	return compare_texts(profile, first->path, second->path) ?:
	       compare_texts(profile, first->identity, second->identity) ?:
	       COMPARE(a->image, b->image) ?: COMPARE(a->start, b->start) ?: COMPARE(b->kind, a->kind) ?:
	       compare_texts(profile, a->symbol, b->symbol) ?: compare_texts(profile, a->file, b->file) ?:
	       compare_texts(profile, a->source_name, b->source_name) ?: COMPARE(a->source_line, b->source_line);
}

struct opa_error *view_order_functions(struct view *view)
{
	AUTO_FREE u32_vector order = { 0 };
	for (uint32_t i = 1; i <= view->functions.count; i++)
		TRY(vector_push(&order, i));
	vector_sort(&order, compare_functions, view);

	AUTO_FREE uint32_t *numbers = NULL;
	TRY(ALLOCATE(numbers, order.count + 1));
	AUTO(intern_deinit) struct intern unordered = view->functions;
	view->functions = INTERN_OF(struct view_function, kind);
	TRY(intern_reserve(&view->functions, order.count));
	for (size_t i = 0; i < order.count; i++)
		TRY(intern_add(&view->functions, intern_row(&unordered, order.items[i]),
			       &numbers[order.items[i]]));
	for (size_t i = 0; i < view->frames.count; i++)
		view->frames.items[i].function = numbers[view->frames.items[i].function];
	return NULL;
}
