/* opannotate: shows source or assembly with the samples of each line, in OProfile's layout. */
#include "common/output.h"
#include "convert/annotate/annotate.h"
#include "convert/reading.h"

#include <sys/stat.h>

enum {
	OPTION_INCLUDE_FILE = OPTION_LONG_ONLY,
	OPTION_EXCLUDE_FILE,
	OPTION_OBJDUMP_PARAMS,
	OPTION_INCLUSIVE,
};

struct settings {
	struct reading_settings reading;
	struct report_options report;
	struct annotate_options annotate;
	word_vector objdump_params;
	struct arena arena;
};

static const struct option_spec options[] = {
	{ 's', "source", NULL, "show source files" },
	{ 'a', "assembly", NULL, "show instructions; with -s, among their source lines" },
	{ OPTION_INCLUSIVE, "inclusive", NULL,
	  "give each call the samples of all that it leads to" },
	{ 'C', "context", "N", "show only the lines that reach --threshold, and N on either side" },
	{ 'o', "output-dir", "DIR", "write each source file under DIR, at its own path" },
	{ 'd', "search-dirs", "DIR,...", "folders to put before the paths of source files" },
	{ 'b', "base-dirs", "DIR,...", "folders to take off those paths first" },
	{ OPTION_INCLUDE_FILE, "include-file", "PATTERN,...",
	  "only files or folders with such names" },
	{ OPTION_EXCLUDE_FILE, "exclude-file", "PATTERN,...",
	  "leave out files or folders with such names" },
	{ OPTION_OBJDUMP_PARAMS, "objdump-params", "TEXT",
	  "any of -M OPTIONS, -C, -l, -S, --show-raw-insn" },
	{ 0 },
};

static struct opa_error *take_list(const char *list, char separator, word_vector *words)
{
	for (struct cursor cursor = cursor_over(bytes_of(list), false); cursor.left;) {
		struct opa_bytes word = cursor_until(&cursor, separator);
		if (word.size)
			TRY(vector_push(words, word));
	}
	return NULL;
}

static struct opa_error *take_option(void *context, int id, const char *value)
{
	struct settings *settings = context;
	struct annotate_options *annotate = &settings->annotate;
	annotate->source |= id == 's';
	annotate->assembly |= id == 'a';
	settings->report.inclusive |= id == OPTION_INCLUSIVE;
	uint64_t lines;
	switch (id) {
	case 'C':
		TRY(option_number(bytes_of(value), 0, UINT32_MAX, &lines));
		annotate->has_context = true;
		annotate->context = (uint32_t)lines;
		return NULL;
	case 'o':
		annotate->output_dir = value;
		return *value ? NULL : error_new(OPA_ERROR_USAGE, "the name is empty");
	case 'd':
		return take_list(value, ',', &annotate->search_dirs);
	case 'b':
		return take_list(value, ',', &annotate->base_dirs);
	case OPTION_INCLUDE_FILE:
		return take_list(value, ',', &annotate->include_files);
	case OPTION_EXCLUDE_FILE:
		return take_list(value, ',', &annotate->exclude_files);
	case OPTION_OBJDUMP_PARAMS:
		return take_list(value, ' ', &settings->objdump_params);
	}
	return NULL;
}

static const struct program opannotate = {
	.name = "opannotate",
	.usage = "-s|-a [OPTION...] " READING_OPERANDS,
	.summary = "Show a profile's source or assembly, with the samples of each line.",
	.examples = "  opannotate -s -t 5 run.opa | less\n"
		    "  opannotate -s --inclusive -t 2 -C 3 run.opa\n"
		    "  opannotate -s -o annotated -b /build -d ~/src run.opa\n"
		    "  opannotate -s -a -i parse_header run.opa\n",
	.groups =
		(const struct option_group[]){
			{ options, take_option, 0 },
			{ report_choice_options, report_take_option,
			  offsetof(struct settings, report) },
			READING_OPTION_GROUPS(struct settings),
			{ 0 },
		},
	.print_more_help = reading_print_help,
};

static void settings_deinit(struct settings *settings)
{
	reading_settings_deinit(settings);
	free(settings->annotate.search_dirs.items);
	free(settings->annotate.base_dirs.items);
	free(settings->annotate.include_files.items);
	free(settings->annotate.exclude_files.items);
	free(settings->objdump_params.items);
	arena_deinit(&settings->arena);
}

static bool is_either(struct opa_bytes word, const char *brief, const char *whole)
{
	return bytes_are(word, brief) || bytes_are(word, whole);
}

/** Takes what follows a -M, in the same word or the next. */
static struct opa_error *take_disassembler_options(struct settings *settings, size_t *at)
{
	const word_vector *words = &settings->objdump_params;
	struct opa_bytes option = bytes_at(words->items[*at].data, words->items[*at].size);
	struct cursor word = cursor_over(option, false);
	cursor_until(&word, bytes_start_with(option, "-M") ? 'M' : '=');
	struct opa_bytes value = cursor_rest(&word);
	if (!value.size && ++*at < words->count)
		value = words->items[*at];
	if (!value.size)
		return error_new(OPA_ERROR_USAGE, "--objdump-params: -M needs a value");
	const char *earlier = settings->annotate.disassembler_options;
	TRY(arena_format(&settings->arena, &value, "%s%s%.*s", earlier ?: "", earlier ? "," : "",
			 BYTES_FORMAT(value)));
	settings->annotate.disassembler_options = value.data;
	return NULL;
}

static struct opa_error *take_objdump_params(struct settings *settings)
{
	struct annotate_options *annotate = &settings->annotate;
	for (size_t i = 0; i < settings->objdump_params.count; i++) {
		struct opa_bytes word = settings->objdump_params.items[i];
		if (bytes_start_with(word, "-M") ||
		    bytes_start_with(word, "--disassembler-options"))
			TRY(take_disassembler_options(settings, &i));
		else if (is_either(word, "--show-raw-insn", "--no-show-raw-insn"))
			annotate->shows_bytes = bytes_are(word, "--show-raw-insn");
		else if (is_either(word, "-l", "--line-numbers"))
			annotate->shows_line_numbers = true;
		else if (is_either(word, "-C", "--demangle"))
			annotate->demangles_labels = true;
		else if (is_either(word, "-S", "--source"))
			annotate->source = true;
		else if (!is_either(word, "-d", "--disassemble") &&
			 !is_either(word, "-w", "--wide") &&
			 !is_either(word, "-z", "--disassemble-zeroes"))
			return error_new(
				OPA_ERROR_USAGE,
				"--objdump-params: objdump is not run, and '%.*s' is none of"
				" -M OPTIONS, -C, -l, -S and --show-raw-insn",
				BYTES_FORMAT(word));
	}
	return NULL;
}

static struct opa_error *check_patterns(const word_vector *patterns, struct notices *notices)
{
	for (size_t i = 0; i < patterns->count; i++)
		if (memchr(patterns->items[i].data, '/', patterns->items[i].size))
			TRY(notices_warn(
				notices,
				"'%.*s' matches nothing: a pattern is for the name of one file"
				" or folder, without a slash",
				BYTES_FORMAT(patterns->items[i])));
	return NULL;
}

static struct opa_error *check_options(const struct settings *settings, struct notices *notices)
{
	const struct annotate_options *annotate = &settings->annotate;
	if (!annotate->source && !annotate->assembly)
		return error_new(OPA_ERROR_USAGE, "give --source, --assembly or both");
	if (annotate->assembly && (annotate->output_dir || annotate->include_files.count ||
				   annotate->exclude_files.count))
		return error_new(
			OPA_ERROR_USAGE,
			"--assembly cannot have --output-dir, --include-file or --exclude-file");
	if (!annotate->assembly && settings->objdump_params.count)
		return error_new(OPA_ERROR_USAGE, "--objdump-params needs --assembly");
	if (annotate->has_context && annotate->output_dir)
		return error_new(OPA_ERROR_USAGE,
				 "--output-dir writes whole files, so it cannot have --context");
	if (annotate->base_dirs.count && !annotate->search_dirs.count)
		return error_new(OPA_ERROR_USAGE, "--base-dirs needs --search-dirs");
	TRY(check_patterns(&annotate->include_files, notices));
	return check_patterns(&annotate->exclude_files, notices);
}

static struct opa_error *write_listing(struct annotator *annotator)
{
	if (annotator->options->output_dir)
		return annotate_sources(annotator, NULL);
	AUTO(output_guard) struct output *output = NULL;
	TRY(output_create("-", DEFFILEMODE, &output));
	progress_writing(annotator->notices->progress, output->stream);
	TRY(annotator->options->assembly ? annotate_assembly(annotator, output->stream)
					 : annotate_sources(annotator, output->stream));
	return output_finish(output);
}

static struct opa_error *run(int argc, char **argv, struct notices *notices)
{
	AUTO(settings_deinit) struct settings settings = { 0 };
	TRY(program_describe_command(&opannotate, argc, argv, &settings.arena,
				     &settings.report.title));
	struct operands operands;
	TRY(program_parse(&opannotate, argc, argv, &settings, &operands));
	if (!operands.items)
		return NULL;
	TRY(check_options(&settings, notices));
	TRY(take_objdump_params(&settings));

	struct view_options *wanted = &settings.reading.view;
	wanted->contents = true;
	wanted->lines = settings.annotate.source || settings.annotate.shows_line_numbers;
	wanted->whole_lines = wanted->lines && settings.annotate.assembly;
	AUTO(view_guard) struct view *view = NULL;
	wanted->flat = !settings.report.inclusive;
	TRY(reading_load(&settings.reading, &operands, "-", notices, &view));
	if (settings.report.inclusive)
		TRY(view_need_stacks(view, "--inclusive"));
	TRY(view_list_caveats(view, settings.report.inclusive, notices));
	AUTO(report_deinit) struct report report = { 0 };
	TRY(report_init(&report, view, &settings.report));
	AUTO(annotator_deinit) struct annotator annotator = { 0 };
	TRY(annotator_init(&annotator, &report, &settings.annotate, notices));
	return write_listing(&annotator);
}

int main(int argc, char **argv)
{
	return program_run(&opannotate, run, argc, argv);
}
