/* opannotate --source. */
#include "common/output.h"
#include "common/text.h"
#include "convert/annotate/source_file.h"
#include "convert/annotate/source_lines.h"
#include "format/image_description.h"

#include <fnmatch.h>
#include <inttypes.h>
#include <sys/stat.h>

struct sources {
	struct annotator *annotator;
	struct source_lines lines;
	u32_vector rows;   ///< Of lines.by_file, as they are shown.
	size_t *mark_ends; ///< By file: its marks run from the previous file's end.
	struct cost *sums;
	struct missing_sources missing;
	struct string_pool written;
	struct arena arena;
};

struct marks {
	const struct line_mark *next;
	const struct line_mark *end;
};

static void sources_deinit(struct sources *listing)
{
	source_lines_deinit(&listing->lines);
	free(listing->rows.items);
	free(listing->mark_ends);
	free(listing->sums);
	string_pool_deinit(&listing->written);
	arena_deinit(&listing->arena);
}

static uint32_t file_of(const struct sources *listing, uint32_t row)
{
	return cost_table_key(&listing->lines.by_file, row).first;
}

static struct opa_bytes name_of(const struct sources *listing, uint32_t row)
{
	return opa_text_get(listing->annotator->view->profile,
			    listing->lines.files.items[file_of(listing, row)].name);
}

/** As in OProfile, a pattern is for one name in the path: the file's, or a folder's. */
static struct opa_error *match_path(const word_vector *patterns, struct opa_bytes path, bool *ret)
{
	AUTO(arena_deinit) struct arena arena = { 0 };
	*ret = false;
	for (struct cursor parts = cursor_over(path, false); parts.left;) {
		struct opa_bytes part, pattern;
		TRY(arena_copy(&arena, cursor_until(&parts, '/'), &part));
		for (size_t i = 0; part.size && i < patterns->count; i++) {
			TRY(arena_copy(&arena, patterns->items[i], &pattern));
			*ret |= fnmatch(pattern.data, part.data, 0) == 0;
		}
	}
	return NULL;
}

static int compare_files(const void *left, const void *right, void *context)
{
	const struct sources *listing = context;
	const struct cost_table *files = &listing->lines.by_file;
	uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
	return COMPARE(cost_table_costs(files, b)->weight, cost_table_costs(files, a)->weight)
		       ?: bytes_compare(name_of(listing, a), name_of(listing, b));
}

static struct marks marks_of(const struct sources *listing, uint32_t row)
{
	const struct line_mark *all = listing->lines.marks.items;
	uint32_t file = file_of(listing, row);
	return (struct marks){ all + listing->mark_ends[file - 1], all + listing->mark_ends[file] };
}

static bool is_hot(const struct sources *listing, const struct line_mark *mark)
{
	return !mark->function && annotator_mark(listing->annotator, mark->costs);
}

static bool has_lines_to_show(const struct sources *listing, uint32_t row)
{
	for (struct marks marks = marks_of(listing, row); marks.next < marks.end; marks.next++)
		if (is_hot(listing, marks.next))
			return true;
	return !listing->annotator->options->has_context;
}

static struct opa_error *choose_files(struct sources *listing)
{
	const struct annotator *annotator = listing->annotator;
	const struct annotate_options *options = annotator->options;
	const struct source_lines *lines = &listing->lines;
	TRY(ALLOCATE(listing->mark_ends, lines->files.count));
	for (size_t i = 0; i < lines->marks.count; i++)
		listing->mark_ends[lines->marks.items[i].file]++;
	for (size_t i = 1; i < lines->files.count; i++)
		listing->mark_ends[i] += listing->mark_ends[i - 1];

	for (uint32_t row = 1; row <= lines->by_file.keys.count; row++) {
		bool included, excluded;
		TRY(match_path(&options->include_files, name_of(listing, row), &included));
		TRY(match_path(&options->exclude_files, name_of(listing, row), &excluded));
		if (!excluded && (included || !options->include_files.count) &&
		    has_lines_to_show(listing, row) &&
		    report_reaches_threshold(annotator->report,
					     cost_table_costs(&lines->by_file, row),
					     annotator->totals))
			TRY(vector_push(&listing->rows, row));
	}
	vector_sort(&listing->rows, compare_files, listing);
	return NULL;
}

/** Templates and macros can make several functions start at one line. */
static void print_functions(const struct sources *listing, struct marks *marks, uint32_t line,
			    FILE *out)
{
	const struct annotator *annotator = listing->annotator;
	const struct line_mark *first = marks->next;
	while (marks->next < marks->end && marks->next->line == line)
		marks->next++;
	if (first == marks->next)
		return;
	memset(listing->sums, 0, annotator->columns * sizeof(*listing->sums));
	fputs(" /* ", out);
	for (const struct line_mark *mark = first; mark < marks->next; mark++) {
		fprintf(out, "%s ", view_function(annotator->view, mark->function)->name);
		costs_add(listing->sums, mark->costs, annotator->columns);
		if (marks->next - first > 1) {
			annotator_print_costs(annotator, mark->costs, out);
			fputs(", ", out);
		}
	}
	fputs("total: ", out);
	annotator_print_costs(annotator, listing->sums, out);
	fputs(" */", out);
}

static void print_line(const struct sources *listing, struct marks *marks, uint32_t line,
		       struct opa_bytes text, FILE *out)
{
	bool is_sampled =
		marks->next < marks->end && marks->next->line == line && !marks->next->function;
	annotator_print_margin(listing->annotator, is_sampled ? marks->next++->costs : NULL, out);
	print_keeping_tabs(out, text);
	print_functions(listing, marks, line, out);
	putc('\n', out);
}

static void skip_line(struct marks *marks, uint32_t line)
{
	while (marks->next < marks->end && marks->next->line == line)
		marks->next++;
}

/** Each stretch starts with the number of its first line. */
static struct opa_error *print_hot_lines(const struct sources *listing, struct marks *marks,
					 const struct source_file *source, FILE *out)
{
	AUTO_FREE char_vector shown = { 0 };
	TRY(vector_resize(&shown, source->lines.count));
	for (const struct line_mark *mark = marks->next; mark < marks->end; mark++)
		if (mark->line <= shown.count && is_hot(listing, mark))
			shown.items[mark->line - 1] = LINE_IS_HOT;
	annotator_widen_marks(listing->annotator, &shown);
	for (uint32_t i = 0; i < shown.count; i++) {
		if (shown.items[i] && (!i || !shown.items[i - 1])) {
			annotator_print_margin(listing->annotator, NULL, out);
			fprintf(out, "<from line %" PRIu32 ">\n", i + 1);
		}
		if (shown.items[i])
			print_line(listing, marks, i + 1, source->lines.items[i], out);
		else
			skip_line(marks, i + 1);
	}
	return NULL;
}

static struct opa_error *print_text(const struct sources *listing, struct marks marks,
				    const struct source_file *source, FILE *out)
{
	bool has_context = listing->annotator->options->has_context;
	if (has_context)
		TRY(print_hot_lines(listing, &marks, source, out));
	for (size_t i = 0; !has_context && i < source->lines.count; i++)
		print_line(listing, &marks, (uint32_t)i + 1, source->lines.items[i], out);
	if (source->found && marks.next < marks.end)
		TRY(notices_warn(listing->annotator->notices,
				 "%s ends before line %" PRIu32
				 ", which has code: it is not the text that was compiled",
				 source->path ?: "an archived source", marks.end[-1].line));
	// Samples are never dropped for lack of text.
	while (marks.next < marks.end) {
		char number[sizeof("<line 4294967295>")];
		snprintf(number, sizeof(number), "<line %" PRIu32 ">", marks.next->line);
		if (has_context && !is_hot(listing, marks.next))
			skip_line(&marks, marks.next->line);
		else
			print_line(listing, &marks, marks.next->line, bytes_of(number), out);
	}
	return NULL;
}

/** @p unplaced are the costs of code that the compiler gave no line of the file, or NULL. */
static void print_file_total(const struct sources *listing, uint32_t row,
			     const struct cost *unplaced, FILE *out)
{
	fputs("/* \n * Total samples for file : \"", out);
	text_print(out, name_of(listing, row));
	fputs("\"\n * \n * ", out);
	annotator_print_costs(listing->annotator, cost_table_costs(&listing->lines.by_file, row),
			      out);
	fputs("\n */\n\n", out);
	if (unplaced) {
		fputs("<credited to line zero> ", out);
		annotator_print_margin(listing->annotator, unplaced, out);
	}
	putc('\n', out);
}

static struct opa_error *create_output(struct sources *listing, uint32_t row,
				       const struct source_file *source, struct output **ret)
{
	// Only a stored path that is relative, or leads out of the root, can repeat another.
	struct opa_bytes path = string_pool_get(&listing->lines.paths, file_of(listing, row));
	AUTO_FREE char *place = NULL;
	for (uint32_t before = listing->written.entries.count, index = 0; index <= before;) {
		free(TAKE(place));
		TRY(output_place_within(listing->annotator->options->output_dir, path, &place));
		TRY(string_pool_add(&listing->written, bytes_of(place), &index));
		TRY(arena_format(&listing->arena, &path, "%.*s~", BYTES_FORMAT(path)));
	}
	TRY(output_check_not_input(place, name_of(listing, row).data));
	if (source->path)
		TRY(output_check_not_input(place, source->path));
	TRY(arena_copy(&listing->arena, bytes_of(place), &path));
	return output_create(path.data, DEFFILEMODE, ret);
}

static struct opa_error *write_file(struct sources *listing, uint32_t row, FILE *out)
{
	struct annotator *annotator = listing->annotator;
	const struct sampled_file *file = &listing->lines.files.items[file_of(listing, row)];
	AUTO(source_file_deinit) struct source_file source = { 0 };
	TRY(source_file_load(annotator, file->name, file->image, &source));
	if (!source.found)
		missing_sources_add(&listing->missing, file->name,
				    costs_count(cost_table_costs(&listing->lines.by_file, row),
						annotator->columns));

	struct marks marks = marks_of(listing, row);
	const struct cost *unplaced = marks.next->line ? NULL : marks.next++->costs;
	if (out) {
		print_file_total(listing, row, unplaced, out);
		return print_text(listing, marks, &source, out);
	}

	// The totals come last, so that each line keeps its number.
	AUTO(output_guard) struct output *output = NULL;
	TRY(create_output(listing, row, &source, &output));
	TRY(print_text(listing, marks, &source, output->stream));
	print_file_total(listing, row, unplaced, output->stream);
	fputs(annotator->heading, output->stream);
	return output_finish(output);
}

struct opa_error *annotate_sources(struct annotator *annotator, FILE *out)
{
	AUTO(sources_deinit) struct sources listing = { .annotator = annotator };
	TRY(ALLOCATE(listing.sums, annotator->columns));
	TRY(source_lines_count(annotator, &listing.lines));
	const char *cure =
		profile_is_from_text(annotator->view->profile)
			? "print it with 'perf script -F +srcline'"
			: "compile with -g, say where the files are with --root or --image-path, or use --assembly";
	if (!listing.lines.by_file.keys.count)
		return error_new(OPA_ERROR_USAGE, "%s: no sample has a source line; %s",
				 annotator->view->name, cure);
	TRY(choose_files(&listing));
	if (!listing.rows.count)
		TRY(notices_warn(annotator->notices,
				 "the options leave none of the %" PRIu32 " sampled source files",
				 listing.lines.by_file.keys.count));
	if (out)
		fputs(annotator->heading, out);
	for (size_t i = 0; i < listing.rows.count; i++)
		TRY(write_file(&listing, listing.rows.items[i], out));
	return missing_sources_warn(annotator, &listing.missing);
}
