#include "convert/annotate/interleave.h"

#include "common/text.h"

#include <inttypes.h>
#include <sys/param.h>

enum {
	CONTEXT_LINES = 5
};

struct shown_file {
	opa_text name;

	opa_index function; ///< The last that had lines of it; 0 until it has been looked for.
	uint32_t shown_until;
	struct source_file source;
};

void interleaving_init(struct interleaving *interleaving, struct annotator *annotator)
{
	*interleaving = (struct interleaving){ .annotator = annotator,
					       .files = INTERN_OF(struct shown_file, name) };
}

void interleaving_deinit(struct interleaving *interleaving)
{
	for (uint32_t i = 1; i <= interleaving->files.count; i++)
		source_file_deinit(
			&((struct shown_file *)intern_row(&interleaving->files, i))->source);
	intern_deinit(&interleaving->files);
}

static struct opa_error *find_file(struct interleaving *interleaving, opa_text name,
				   opa_index function, struct shown_file **ret)
{
	struct annotator *annotator = interleaving->annotator;
	struct shown_file *file;
	TRY(intern_get(&interleaving->files, &(struct shown_file){ .name = name }, &file));
	if (!file->function) {
		TRY(source_file_load(annotator, name,
				     opa_symbols(annotator->view->profile)[function].image,
				     &file->source));
		if (!file->source.found)
			missing_sources_add(&interleaving->missing, name, 0);
	}
	if (file->function != function)
		file->shown_until = 0;
	file->function = function;
	*ret = file;
	return NULL;
}

/** A line that is further on than any before comes with the few that lead up to it. */
static void print_lines(const struct annotator *annotator, struct shown_file *file, uint32_t line,
			FILE *out)
{
	if (line > file->source.lines.count)
		return;
	uint32_t first = MAX(file->shown_until + 1, line - MIN(line, CONTEXT_LINES));
	for (uint32_t i = MIN(first, line); i <= line; i++) {
		annotator_print_margin(annotator, NULL, out);
		print_keeping_tabs(out, file->source.lines.items[i - 1]);
		putc('\n', out);
	}
	file->shown_until = MAX(file->shown_until, line);
}

struct opa_error *interleave(struct interleaving *interleaving, opa_index function,
			     uint64_t address, const struct cost *costs, FILE *out)
{
	const struct annotator *annotator = interleaving->annotator;
	const struct opa_profile *profile = annotator->view->profile;
	opa_index row = opa_find_line(annotator->view->lookup, opa_symbols(profile)[function].image,
				      address);
	const struct opa_frame *frame = &opa_frames(profile)[opa_lines(profile)[row].frame];
	opa_text name = frame->file ?: opa_functions(profile)[frame->function].file;
	if (!name || !frame->line)
		return NULL;
	bool is_new = function != interleaving->function || name != interleaving->file ||
		      frame->line != interleaving->line;
	interleaving->function = function;
	interleaving->file = name;
	interleaving->line = frame->line;

	if (is_new && annotator->options->shows_line_numbers) {
		annotator_print_margin(annotator, NULL, out);
		text_print(out, opa_text_get(profile, name));
		fprintf(out, ":%" PRIu32 "\n", frame->line);
	}
	if (!annotator->options->source)
		return NULL;
	struct shown_file *file;
	TRY(find_file(interleaving, name, function, &file));
	if (!file->source.found && costs)
		interleaving->missing.samples += costs_count(costs, annotator->columns);
	if (is_new)
		print_lines(annotator, file, frame->line, out);
	return NULL;
}
