#include "convert/annotate/source_lines.h"

void source_lines_deinit(struct source_lines *lines)
{
	string_pool_deinit(&lines->paths);
	free(lines->files.items);
	free(lines->file_of_name.items);
	cost_table_deinit(&lines->by_file);
	cost_table_deinit(&lines->by_line);
	cost_table_deinit(&lines->by_function);
	free(lines->marks.items);
}

/** Goes by the text alone, since the path may be another machine's. Keeps a leading "..". */
static struct opa_error *simplify_path(struct opa_bytes path, char_vector *ret)
{
	size_t removable = 0;
	for (struct cursor parts = cursor_over(path, false); parts.left;) {
		struct opa_bytes part = cursor_until(&parts, '/');
		if (!part.size || bytes_are(part, "."))
			continue;
		if (bytes_are(part, "..") && removable) {
			removable--;
			while (ret->count && ret->items[--ret->count] != '/')
				;
			continue;
		}
		removable += !bytes_are(part, "..");
		if (ret->count || bytes_start_with(path, "/"))
			TRY(vector_push(ret, '/'));
		TRY(vector_append(ret, part.data, part.size));
	}
	return ret->count ? NULL : vector_push(ret, '.');
}

static struct opa_error *find_file(const struct opa_profile *profile, struct source_lines *lines,
				   opa_text name, opa_index image, uint32_t *ret)
{
	if (name >= lines->file_of_name.count)
		TRY(vector_resize(&lines->file_of_name, (size_t)name + 1));
	if (!lines->file_of_name.items[name]) {
		AUTO_FREE char_vector path = { 0 };
		TRY(simplify_path(opa_text_get(profile, name), &path));
		TRY(string_pool_add(&lines->paths, bytes_at(path.items, path.count),
				    &lines->file_of_name.items[name]));
		TRY(vector_resize(&lines->files, (size_t)lines->paths.entries.count + 1));
	}
	*ret = lines->file_of_name.items[name];
	struct sampled_file *file = &lines->files.items[*ret];
	if (!file->name ||
	    bytes_compare(opa_text_get(profile, name), opa_text_get(profile, file->name)) < 0)
		file->name = name;
	int64_t mtime = opa_images(profile)[image].mtime;
	if (!file->image || (mtime && mtime < opa_images(profile)[file->image].mtime))
		file->image = image;
	return NULL;
}

struct counting {
	const struct annotator *annotator;
	struct source_lines *lines;
};

static struct opa_error *key_by_function(void *context, const struct annotated_place *place,
					 struct cost_key *ret)
{
	const struct counting *counting = context;
	ret->first = counting->annotator->report->function_alias[place->function];
	return NULL;
}

static struct opa_error *key_by_file(void *context, const struct annotated_place *place,
				     struct cost_key *ret)
{
	const struct counting *counting = context;
	const struct opa_profile *profile = counting->annotator->view->profile;
	if (!place->frame->file)
		return NULL;
	return find_file(profile, counting->lines, place->frame->file,
			 opa_locations(profile)[place->location].image, &ret->first);
}

static struct opa_error *key_by_line(void *context, const struct annotated_place *place,
				     struct cost_key *ret)
{
	ret->second = place->frame->line;
	return key_by_file(context, place, ret);
}

/** As in OProfile, a function's total stands at the line of its first instruction. */
static struct opa_error *mark_function(const struct view *view, struct source_lines *lines,
				       uint32_t row)
{
	struct line_mark mark = {
		.function = cost_table_key(&lines->by_function, row).first,
		.costs = cost_table_costs(&lines->by_function, row),
	};
	const struct view_function *function = view_function(view, mark.function);
	struct view_frame entry = view_entry(view, function);
	if (!entry.file || !entry.line)
		return NULL;
	mark.line = entry.line;
	TRY(find_file(view->profile, lines, entry.file, function->image, &mark.file));
	return vector_push(&lines->marks, mark);
}

static int compare_marks(const void *left, const void *right, void *context)
{
	const struct view *view = context;
	const struct line_mark *a = left, *b = right;
	int order = COMPARE(a->file, b->file) ?: COMPARE(a->line, b->line);
	if (order || !a->function || !b->function)
		return order ?: COMPARE(a->function, b->function);
	const struct view_function *first = view_function(view, a->function);
	const struct view_function *second = view_function(view, b->function);
	return strcmp(view->image_paths[first->image], view->image_paths[second->image])
		       ?: COMPARE(first->start, second->start) ?: strcmp(first->name, second->name);
}

struct opa_error *source_lines_count(const struct annotator *annotator, struct source_lines *ret)
{
	cost_table_init(&ret->by_file, annotator->columns);
	cost_table_init(&ret->by_line, annotator->columns);
	cost_table_init(&ret->by_function, annotator->columns);
	struct counting counting = { annotator, ret };
	TRY(annotator_sum(annotator, key_by_function, &counting, &ret->by_function));
	TRY(annotator_sum(annotator, key_by_file, &counting, &ret->by_file));
	TRY(annotator_sum(annotator, key_by_line, &counting, &ret->by_line));
	for (uint32_t row = 1; row <= ret->by_line.keys.count; row++) {
		struct cost_key key = cost_table_key(&ret->by_line, row);
		TRY(vector_push(&ret->marks,
				(struct line_mark){ key.first, key.second, 0,
						    cost_table_costs(&ret->by_line, row) }));
	}
	for (uint32_t row = 1; row <= ret->by_function.keys.count; row++)
		TRY(mark_function(annotator->view, ret, row));
	vector_sort(&ret->marks, compare_marks, annotator->view);
	return NULL;
}
