/* opimport: turns another tool's profile, from any ABI, into an archive. */
#include "import/oprofile/classic.h"
#include "input/rewrite.h"
#include "input/search_options.h"
#include "symbols/name/missing_names.h"

struct settings {
	struct file_search search;
	const char *output;
	bool force;
	bool verbose;
};

static const struct option_spec options[] = {
	{ 'o', "output", "OUT", "the archive to write: a name that ends in .opa, or '-'" },
	{ 'a', "abi", "FILE", "the recording machine's abi file, for OProfile's data" },
	{ 'f', "force", NULL, "convert a sample file that has this machine's ABI too" },
	{ 'V', "verbose", NULL, "print each field of a sample file that is converted" },
	{ 0 },
};

static struct opa_error *take_option(void *context, int id, const char *value)
{
	struct settings *settings = context;
	if (id == 'o')
		settings->output = value;
	if (id == 'a')
		settings->search.abi = value;
	settings->force |= id == 'f';
	settings->verbose |= id == 'V';
	return NULL;
}

static const struct program opimport = {
	.name = "opimport",
	.usage = "[OPTION...] -o OUT IN",
	.summary = "Turn another tool's profile, from any ABI, into an archive.\n"
		   "IN is a file, a directory or '-'. If OUT does not end in .opa, IN is one\n"
		   "OProfile sample file, and OUT is that file in this machine's ABI.",
	.examples = "  opimport -o run.opa perf.data\n"
		    "  opimport -o board.opa --root sysroot --kallsyms board.kallsyms perf.data\n"
		    "  opimport -o old.opa --root sysroot sysroot/var/lib/oprofile\n"
		    "  opimport -a abi -o OUTFILE SAMPLEFILE\n",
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

/** A device or a pipe has no ending to go by, so there the input decides. */
static bool wants_archive(const char *output, const char *input)
{
	struct stat status;
	return bytes_end_with(bytes_of(output), ".opa") || strcmp(output, "-") == 0 ||
	       (!oprofile_is_convertible(input) &&
		(output_is_standard(output) ||
		 (stat(output, &status) == 0 && !S_ISREG(status.st_mode))));
}

static struct opa_error *convert_sample_file(const struct settings *settings, const char *path,
					     struct notices *notices)
{
	if (!oprofile_is_convertible(path))
		return error_new(
			OPA_ERROR_USAGE,
			"%s is no OProfile sample file, so the output is an archive; give %s"
			" a name that ends in .opa",
			import_name(path), settings->output);
	struct classic_import request = {
		.input = path,
		.output = settings->output,
		.abi = settings->search.abi,
		.force = settings->force,
		.trace = settings->verbose ? stderr : NULL,
	};
	return oprofile_convert_file(&request, notices);
}

static struct opa_error *write_archive(const char *path, struct file_search *search,
				       struct output *output, struct notices *notices)
{
	AUTO(selection_deinit) struct selection selection = { .name = import_name(path) };
	TRY(vector_push(&selection.paths, path));
	AUTO(rewrite_deinit) struct rewrite rewrite = { "opimport", search, .notices = notices };
	TRY(rewrite_init(&rewrite));
	TRY(rewrite_read(&rewrite, &selection));

	AUTO(finder_deinit) struct finder finder = { 0 };
	TRY(finder_init(&finder, rewrite.profile, search, notices));
	struct name_sources sources = { finder_as_source(&finder), search->kallsyms,
					.notices = notices };
	TRY(profile_add_names(rewrite.profile, &sources));
	TRY(rewrite_warn(&rewrite));
	return rewrite_write(&rewrite, output);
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
	if (!wants_archive(settings.output, operands.items[0]))
		return convert_sample_file(&settings, operands.items[0], notices);

	AUTO_FREE char *path = NULL;
	TRY(import_resolve(operands.items[0], &path));
	TRY(output_check_not_input(settings.output, path));
	AUTO(output_guard) struct output *output = NULL;
	TRY(output_create(settings.output, ARCHIVE_MODE, &output));
	TRY(output_check_not_terminal(output));
	return write_archive(path, &settings.search, output, notices);
}

int main(int argc, char **argv)
{
	return program_run(&opimport, run, argc, argv);
}
