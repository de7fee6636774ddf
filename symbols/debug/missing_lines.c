#include "symbols/debug/missing_lines.h"

#include "symbols/debug/bfd_file.h"
#include "symbols/debug/go_lines.h"
#include "symbols/name/missing_names.h"

struct line_job {
	struct opa_profile *profile;
	struct notices *notices;
	bool of_whole_functions; ///< Where stacks end.
};

static struct opa_error *request_lines(const struct line_job *job,
				       const struct image_addresses *addresses,
				       line_request_vector *requests)
{
	opa_index whole = 0;
	for (const struct code_address *code = addresses->items; code < vector_end(addresses);
	     code++) {
		const struct opa_symbol *symbol = &opa_symbols(job->profile)[code->symbol];
		struct line_request request = { code->address, 1, code->symbol, 0 };
		if (!opa_find_line(addresses->held, addresses->image, code->address))
			TRY(vector_push(requests, request));
		if (!code->symbol)
			continue;
		request.start = symbol->start;
		if ((code == addresses->items || code[-1].symbol != code->symbol) &&
		    !opa_find_line(addresses->held, addresses->image, symbol->start))
			TRY(vector_push(requests, request));
		if (!job->of_whole_functions || !code->is_sampled || whole == code->symbol)
			continue;
		whole = code->symbol;
		for (opa_index line;
		     request.start - symbol->start < symbol->size &&
		     (line = opa_find_line(addresses->held, addresses->image, request.start));) {
			const struct opa_line *row = &opa_lines(job->profile)[line];
			if (__builtin_add_overflow(row->start, row->size, &request.start))
				break;
		}
		request.size = symbol->size - (request.start - symbol->start);
		if (request.start - symbol->start < symbol->size)
			TRY(vector_push(requests, request));
	}
	return NULL;
}

static struct opa_error *lacks_lines(void *context, const struct image_addresses *addresses,
				     bool *ret)
{
	AUTO_FREE line_request_vector requests = { 0 };
	TRY(request_lines(context, addresses, &requests));
	*ret = requests.count;
	return NULL;
}

static struct opa_error *add_lines(void *context, const struct image_addresses *addresses,
				   const struct image_files *files)
{
	const struct line_job *job = context;
	struct opa_profile *profile = job->profile;
	const char *name = opa_text_get(profile, opa_images(profile)[addresses->image].path).data;
	AUTO(debug_info_guard) struct debug_info *info = NULL;
	TRY(debug_info_create(files, name, job->notices, &info));
	if (image_files_changed(files))
		return NULL;
	AUTO_FREE line_request_vector requests = { 0 };
	TRY(request_lines(context, addresses, &requests));
	return info ? debug_info_add_lines(info, profile, addresses->image, &requests)
		    : go_add_lines(files, profile, addresses->image, &requests);
}

struct opa_error *profile_complete(struct opa_profile *profile, enum completeness level,
				   struct file_search *search, struct notices *notices)
{
	AUTO(finder_deinit) struct finder finder = { 0 };
	TRY(finder_init_with_pe(&finder, profile, search, notices));
	struct line_job job = { profile, notices, level == COMPLETE_FUNCTION_LINES };
	struct name_sources sources = { finder_as_source(&finder), search->kallsyms,
					.add_stubs = add_stubs_by_bfd, .notices = notices };
	if (level != COMPLETE_NAMES)
		sources.lines = (struct line_source){ lacks_lines, add_lines, &job };
	return profile_add_names(profile, &sources);
}
