#include "symbols/debug/complete.h"

#include "symbols/debug/debug_info.h"
#include "symbols/name/completion.h"

static struct opa_error *request_lines(const struct completion *completion,
				       const struct image_spots *task,
				       line_request_vector *requests)
{
	opa_index whole = 0;
	for (const struct spot *spot = task->spots; spot < task->spots + task->count; spot++) {
		const struct opa_symbol *symbol = &opa_symbols(completion->profile)[spot->symbol];
		struct line_request request = { spot->address, 1, spot->symbol, 0 };
		if (!opa_find_line(completion->held, task->image, spot->address))
			TRY(vector_push(requests, request));
		if (!spot->symbol)
			continue;
		request.start = symbol->start;
		if ((spot == task->spots || spot[-1].symbol != spot->symbol) &&
		    !opa_find_line(completion->held, task->image, symbol->start))
			TRY(vector_push(requests, request));
		if (!completion->lines->of_whole_functions || !spot->is_sampled ||
		    whole == spot->symbol)
			continue;
		whole = spot->symbol;
		for (opa_index line;
		     request.start - symbol->start < symbol->size &&
		     (line = opa_find_line(completion->held, task->image, request.start));) {
			const struct opa_line *row = &opa_lines(completion->profile)[line];
			if (__builtin_add_overflow(row->start, row->size, &request.start))
				break;
		}
		request.size = symbol->size - (request.start - symbol->start);
		if (request.start - symbol->start < symbol->size)
			TRY(vector_push(requests, request));
	}
	return NULL;
}

static struct opa_error *lacks_lines(const struct completion *completion,
				     const struct image_spots *task, bool *ret)
{
	AUTO_FREE line_request_vector requests = { 0 };
	TRY(request_lines(completion, task, &requests));
	*ret = requests.count;
	return NULL;
}

static struct opa_error *add_lines(const struct completion *completion,
				   const struct image_spots *task, const struct image_files *files)
{
	struct opa_profile *profile = completion->profile;
	const char *name = opa_text_get(profile, opa_images(profile)[task->image].path).data;
	AUTO(debug_info_guard) struct debug_info *info = NULL;
	TRY(debug_info_create(files, name, completion->locator.notices, &info));
	if (!info || image_files_changed(files))
		return NULL;
	AUTO_FREE line_request_vector requests = { 0 };
	TRY(request_lines(completion, task, &requests));
	return debug_info_add_lines(info, profile, task->image, &requests);
}

struct opa_error *profile_complete(struct opa_profile *profile, enum completeness level,
				   struct file_search *search, struct notices *notices)
{
	struct line_source lines = { lacks_lines, add_lines, level == COMPLETE_FUNCTION_LINES };
	return profile_complete_from_files(profile, level == COMPLETE_NAMES ? NULL : &lines, search,
					   notices);
}
