/* Most formats know a function only by its name, so no two may have the same. */
#include "convert/view/view.h"

#include <inttypes.h>

enum qualifier {
	BY_IMAGE,
	BY_PLACE,
	BY_LINE,
	BY_NUMBER,
	QUALIFIER_COUNT,
};

static struct opa_error *qualify(struct view *view, uint32_t index, enum qualifier qualifier)
{
	struct view_function *function = view_function(view, index);
	const char *image = view_image_name(view, function->image), *file;
	struct opa_bytes name;
	if (qualifier == BY_IMAGE) {
		TRY(arena_format(&view->arena, &name, "%s [%s]", function->name, image));
	} else if (qualifier == BY_NUMBER) {
		TRY(arena_format(&view->arena, &name, "%s [%s #%u]", function->name, image, index));
	} else if (qualifier == BY_LINE && function->file && function->source_line) {
		TRY(view_text(view, function->file, &file));
		TRY(arena_format(&view->arena, &name, "%s [%s:%u]", function->name, file,
				 function->source_line));
	} else if (function->kind == FUNCTION_FRAME && function->file) {
		TRY(view_text(view, function->file, &file));
		TRY(arena_format(&view->arena, &name, "%s [%s]", function->name, file));
	} else {
		TRY(arena_format(&view->arena, &name, "%s [%s+0x%" PRIx64 "]", function->name,
				 image, function->address));
	}
	function->distinct_name = name.data;
	return NULL;
}

static struct opa_error *qualify_shared_names(struct view *view, enum qualifier qualifier,
					      bool *any)
{
	uint32_t count = view->functions.count;
	AUTO(string_pool_deinit) struct string_pool names = { 0 };
	AUTO_FREE uint32_t *name_of = NULL;
	AUTO_FREE uint32_t *users = NULL;
	TRY(ALLOCATE(name_of, (size_t)count + 1));
	TRY(ALLOCATE(users, (size_t)count + 1));
	for (uint32_t i = 1; i <= count; i++) {
		TRY(string_pool_add(&names, bytes_of(view_function(view, i)->distinct_name),
				    &name_of[i]));
		users[name_of[i]]++;
	}

	*any = false;
	for (uint32_t i = 1; i <= count; i++) {
		if (users[name_of[i]] > 1) {
			*any = true;
			TRY(qualify(view, i, qualifier));
		}
	}
	return NULL;
}

struct opa_error *view_distinguish_names(struct view *view)
{
	for (uint32_t i = 1; i <= view->functions.count; i++)
		view_function(view, i)->distinct_name = view_function(view, i)->name;
	bool any = true;
	for (enum qualifier qualifier = 0; any && qualifier < QUALIFIER_COUNT; qualifier++)
		TRY(qualify_shared_names(view, qualifier, &any));
	return NULL;
}
