/* opimport: turns another tool's profile, from any ABI, into an archive. */
#include "import/search_options.h"
#include "import/to_archive.h"

struct settings {
	struct file_search search;
	const char *output;
};

static const struct option_spec options[] = {
	{ 'o', "output", "OUT", "the archive to write: a name that ends in .opa, or '-'" },
	{ 0 },
};

static struct opa_error *take_option(void *context, int id, const char *value)
{
	struct settings *settings = context;
	settings->output = value;
	return NULL;
}

static const struct program opimport = {
	.name = "opimport",
	.usage = "[OPTION...] -o OUT IN",
	.summary = "Turn the profile IN (a file, a directory or '-') into an archive, with names.",
	.examples = "  opimport -o run.opa perf.data\n"
		    "  opimport -o board.opa --root sysroot --kallsyms board.kallsyms perf.data\n",
	.groups =
		(const struct option_group[]){
			{ options, take_option, 0 },
			{ search_options, search_take_option, offsetof(struct settings, search) },
			{ 0 },
		},
};

static void settings_deinit(struct settings *settings)
{
	file_search_deinit(&settings->search);
}

static struct opa_error *run(int argc, char **argv, struct notices *notices)
{
	AUTO(settings_deinit) struct settings settings = { 0 };
	struct operands operands;
	TRY(program_parse(&opimport, argc, argv, &settings, &operands));
	if (!operands.items)
		return NULL;
	if (!settings.output || operands.count != 1)
		return error_new(OPA_ERROR_USAGE,
				 "name one input, and the output with -o; see 'opimport --help'");

	AUTO_FREE char *path = NULL;
	TRY(import_resolve(operands.items[0], &path));
	TRY(output_check_not_input(settings.output, path));
	AUTO(output_guard) struct output *output = NULL;
	TRY(output_create(settings.output, ARCHIVE_MODE, &output));
	TRY(output_check_not_terminal(output));
	return import_to_archive(path, &settings.search, output, notices);
}

int main(int argc, char **argv)
{
	return program_run(&opimport, run, argc, argv);
}
