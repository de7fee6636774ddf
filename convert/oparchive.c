/* oparchive: makes a recording complete, so that it can be read where its files are not. */
#include "common/text.h"
#include "config.h"
#include "convert/archive/attach.h"
#include "convert/archive/complete.h"
#include "convert/archive/plan.h"
#include "convert/reading.h"
#include "symbols/debug/disassemble.h"

enum {
	OPTION_SOURCES = OPTION_LONG_ONLY,
	OPTION_BINARIES,
	OPTION_CODE,
};

#define ALL_CODE UINT32_MAX

struct settings {
	struct reading_settings reading;
	const char *output;
	uint64_t code_kib;
	bool sources;
	bool binaries;
	bool list_files;
};

static const struct option_spec options[] = {
	{ 'o', "output", "OUT", "the archive: a name that ends in .opa, '-', or a folder" },
	{ 'o', "output-directory", "DIR", NULL },
	{ OPTION_SOURCES, "sources", NULL, "add the source files" },
	{ OPTION_BINARIES, "binaries", NULL, "add whole binaries and their debug files" },
	{ OPTION_CODE, "code", "KIB",
	  "the most code to add, for a smaller archive (default: 'all')" },
	{ 'l', "list-files", NULL, "print the files that would be used, and write nothing" },
	{ 0 },
};

static struct opa_error *take_option(void *context, int id, const char *value)
{
	struct settings *settings = context;
	if (id == 'o')
		settings->output = value;
	settings->sources |= id == OPTION_SOURCES;
	settings->binaries |= id == OPTION_BINARIES;
	settings->list_files |= id == 'l';
	if (id != OPTION_CODE)
		return NULL;
	settings->code_kib = ALL_CODE;
	return strcmp(value, "all")
		       ? option_number(bytes_of(value), 0, ALL_CODE, &settings->code_kib)
		       : NULL;
}

static const struct program oparchive = {
	.name = "oparchive",
	.usage = "[OPTION...] -o OUT " READING_OPERANDS,
	.summary = "Make a profile complete, so that it reads the same on any machine.\n"
		   "It gets lines, inlined frames and the code of sampled functions. If OUT is a\n"
		   "folder, that gets copies of the files instead.",
	.examples = "  oparchive -o complete.opa run.opa\n"
		    "  oparchive -o server.opa --sources perf.data image:server\n"
		    "  oparchive -o saved && opreport -l archive:saved\n",
	.groups = (const struct option_group[]){ { options, take_option, 0 },
						 READING_OPTION_GROUPS(struct settings),
						 { 0 } },
	.print_more_help = reading_print_help,
};

static bool names_one_file(const char *output)
{
	struct stat status;
	return bytes_end_with(bytes_of(output), ".opa") || output_is_standard(output) ||
	       (stat(output, &status) == 0 && !S_ISREG(status.st_mode) && !S_ISDIR(status.st_mode));
}

static struct opa_error *add_contents(const struct settings *settings, struct rewrite *rewrite)
{
#ifdef HAVE_LIBOPCODES
	TRY(profile_name_call_targets(rewrite->profile, rewrite->search, rewrite->notices));
#endif
	progress_show(rewrite->notices->progress, "adding code", 0, 0);
	if (settings->sources)
		TRY(attach_sources(rewrite));
	return settings->binaries ? attach_binaries(rewrite)
				  : attach_code(rewrite, settings->code_kib * 1024);
}

static struct opa_error *list_files(const struct plan *plan, const struct selection *selection)
{
	AUTO(output_guard) struct output *output = NULL;
	TRY(output_create("-", 0, &output));
	for (size_t i = 0; i < plan->files.count; i++) {
		text_print(output->stream, bytes_of(plan->files.items[i].from));
		fputc('\n', output->stream);
	}
	for (size_t i = 0; !plan->sessions.count && i < selection->paths.count; i++) {
		AUTO_FREE char *input = NULL;
		TRY(import_resolve(selection->paths.items[i], &input));
		if (strcmp(input, "-") == 0)
			continue;
		text_print(output->stream, bytes_of(input));
		fputc('\n', output->stream);
	}
	return output_finish(output);
}

static struct opa_error *gather_files(const struct settings *settings, struct selection *selection,
				      struct rewrite *rewrite)
{
	AUTO(plan_deinit) struct plan plan = { 0 };
	TRY(plan_binaries(&plan, rewrite));
	if (settings->sources)
		TRY(plan_sources(&plan, rewrite));
	if (plan_has_only_sessions(selection))
		TRY(plan_sessions(&plan, selection));
	progress_show(rewrite->notices->progress, settings->list_files ? NULL : "copying", 0, 0);
	if (settings->list_files)
		return list_files(&plan, selection);
	return plan_write_tree(&plan, selection, rewrite, settings->output);
}

static struct opa_error *run(int argc, char **argv, struct notices *notices)
{
	AUTO(reading_settings_deinit) struct settings settings = { .code_kib = ALL_CODE };
	struct operands operands;
	TRY(program_parse(&oparchive, argc, argv, &settings, &operands));
	if (!operands.items)
		return NULL;
	if (!settings.list_files && (!settings.output || !*settings.output))
		return error_new(OPA_ERROR_USAGE,
				 "name the output with -o; see 'oparchive --help'");

	AUTO(selection_deinit) struct selection selection = { 0 };
	TRY(reading_select(&settings.reading, &operands,
			   settings.list_files ? "-" : settings.output, &selection));
	AUTO(output_guard) struct output *output = NULL;
	if (!settings.list_files && names_one_file(settings.output)) {
		TRY(output_create(settings.output, ARCHIVE_MODE, &output));
		TRY(output_check_not_terminal(output));
	}

	AUTO(rewrite_deinit)
	struct rewrite rewrite = { oparchive.name, &settings.reading.view.search,
				   .notices = notices };
	TRY(rewrite_read_complete(&rewrite, &selection));
	if (!output)
		return gather_files(&settings, &selection, &rewrite);
	TRY(add_contents(&settings, &rewrite));
	return rewrite_write(&rewrite, output);
}

int main(int argc, char **argv)
{
	return program_run(&oparchive, run, argc, argv);
}
