#include "convert/export/page/hot_lines.h"

#include "symbols/debug/contents.h"

#include <sys/param.h>

enum {
	/** Generated code can have all of a file on one line. */
	MAX_LINE_SIZE = 240
};

struct sampled_line {
	opa_text file;
	uint32_t number;
	opa_index location;
};

struct reading_lines {
	struct hot_lines *lines;
	const struct view *view;
	VECTOR(struct sampled_line) sampled;
	struct contents *contents;
	struct notices notices; ///< Of files on this machine, which are of no interest here.
	source_line_vector source;
};

static void reading_lines_deinit(struct reading_lines *reading)
{
	free(reading->sampled.items);
	contents_destroy(reading->contents);
	notices_deinit(&reading->notices);
	free(reading->source.items);
}

void hot_lines_deinit(struct hot_lines *lines)
{
	free(lines->lines.items);
	string_pool_deinit(&lines->texts);
}

static int compare_lines(const void *left, const void *right, void *unused)
{
	const struct sampled_line *a = left, *b = right;
	return COMPARE(a->file, b->file) ?: COMPARE(a->number, b->number);
}

/** Lists, in order, the sampled locations whose sources are attached. */
static struct opa_error *list_sampled(struct reading_lines *reading, const uint32_t *is_chosen)
{
	const struct opa_profile *profile = reading->view->profile;
	AUTO(intern_deinit) struct intern files = INTERN_OF_NUMBERS;
	for (opa_index i = 1; i <= opa_count(profile, OPA_ATTACHMENTS); i++)
		if (opa_attachments(profile)[i].kind == OPA_ATTACHMENT_SOURCE)
			TRY(intern_add(&files, &opa_attachments(profile)[i].path,
				       &(uint32_t){ 0 }));

	AUTO_FREE bool *is_listed = NULL;
	TRY(ALLOCATE(is_listed, (size_t)opa_count(profile, OPA_LOCATIONS) + 1));
	for (opa_index i = 1; files.count && i <= opa_count(profile, OPA_SAMPLES); i++) {
		opa_index location = view_leaf(reading->view, &opa_samples(profile)[i]);
		if (!is_chosen[i] || is_listed[location])
			continue;
		is_listed[location] = true;
		const struct view_frame *frame = view_innermost(reading->view, location);
		if (frame->line && intern_find(&files, &frame->file))
			TRY(vector_push(
				&reading->sampled,
				(struct sampled_line){ frame->file, frame->line, location }));
	}
	vector_sort(&reading->sampled, compare_lines, NULL);
	return NULL;
}

static struct opa_error *load_source(struct reading_lines *reading, opa_text file)
{
	const struct source_text *source;
	TRY(contents_source(reading->contents, file, 0, NULL, &source));
	reading->source.count = 0;
	return source && source->is_archived ? source_split_lines(source->bytes, &reading->source)
					     : NULL;
}

static struct opa_error *add_line(struct reading_lines *reading, const struct sampled_line *sampled)
{
	struct hot_lines *lines = reading->lines;
	struct opa_bytes path = opa_text_get(reading->view->profile, sampled->file);
	struct opa_bytes text = bytes_trim(reading->source.items[sampled->number - 1]);
	text.size = MIN(text.size, (size_t)MAX_LINE_SIZE);
	struct hot_line line = { .number = sampled->number };
	TRY(string_pool_add(&lines->texts, bytes_base_name(path), &line.file));
	TRY(string_pool_add(&lines->texts, text, &line.text));
	return vector_push(&lines->lines, line);
}

struct opa_error *hot_lines_add(struct hot_lines *lines, const struct view *view,
				const uint32_t *is_chosen, uint32_t **ret)
{
	AUTO(reading_lines_deinit) struct reading_lines reading = { .lines = lines, .view = view };
	TRY(ALLOCATE(*ret, (size_t)opa_count(view->profile, OPA_LOCATIONS) + 1));
	TRY(list_sampled(&reading, is_chosen));
	if (reading.sampled.count)
		TRY(contents_create(view->profile, &view->options->search, &reading.notices,
				    &reading.contents));
	for (size_t i = 0; i < reading.sampled.count; i++) {
		const struct sampled_line *sampled = &reading.sampled.items[i];
		if (i == 0 || sampled->file != sampled[-1].file)
			TRY(load_source(&reading, sampled->file));
		if (sampled->number > reading.source.count)
			continue;
		if (i == 0 || compare_lines(sampled, sampled - 1, NULL))
			TRY(add_line(&reading, sampled));
		(*ret)[sampled->location] = (uint32_t)lines->lines.count;
	}
	return NULL;
}
