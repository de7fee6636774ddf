/* opinfo: says what a profile holds, and whether it is whole. */
#include "common/output.h"
#include "common/program.h"
#include "convert/info/survey.h"
#include "input/reader.h"
#include "input/search_options.h"

struct settings {
	struct file_search search;
	bool json;
	bool verify;
};

enum {
	OPTION_JSON = OPTION_LONG_ONLY,
	OPTION_VERIFY,
};

static const struct option_spec options[] = {
	{ OPTION_JSON, "json", NULL, "write JSON, for scripts" },
	{ OPTION_VERIFY, "verify", NULL, "check every block, attached files included" },
	{ 0 },
};

static struct opa_error *take_option(void *context, int id, const char *value)
{
	struct settings *settings = context;
	settings->json |= id == OPTION_JSON;
	settings->verify |= id == OPTION_VERIFY;
	return NULL;
}

static const struct program opinfo = {
	.name = "opinfo",
	.usage = "[OPTION...] [IN...]",
	.summary =
		"Describe profiles: their caveats, hosts, dates, labels, threads, runs, events, images and size.",
	.examples = "  opinfo run.opa\n"
		    "  opinfo profiles/ | less\n"
		    "  opinfo --json run.opa | jq -r '.images[].build_id'\n"
		    "  opinfo --verify run.opa >/dev/null && echo whole\n",
	.groups = (const struct option_group[]){ { options, take_option, 0 },
						 { search_options, search_take_option,
						   offsetof(struct settings, search) },
						 { 0 } },
};

static void settings_deinit(struct settings *settings)
{
	file_search_deinit(&settings->search);
}

static struct opa_error *run(int argc, char **argv, struct notices *notices)
{
	AUTO(settings_deinit) struct settings settings = { 0 };
	struct operands operands;
	TRY(program_parse(&opinfo, argc, argv, &settings, &operands));
	if (!operands.items)
		return NULL;

	AUTO(inputs_deinit) struct inputs inputs = { 0 };
	// With no operand, the first is NULL, which stands for the default session.
	for (size_t i = 0; i < (operands.count ?: 1); i++) {
		AUTO_FREE char *path = NULL;
		TRY(import_resolve(operands.items[i], &path));
		TRY(inputs_add(&inputs, path, notices));
	}
	AUTO(survey_deinit) struct survey survey = { 0 };
	TRY(survey_take(&survey, &inputs, settings.verify, &settings.search, notices));

	AUTO(output_guard) struct output *output = NULL;
	TRY(output_create("-", 0, &output));
	progress_writing(notices->progress, output->stream);
	struct outline outline = outline_on(output->stream, settings.json);
	AUTO_ERROR struct opa_error *error = survey_describe(&survey, &outline);
	TRY(outline.json.error);
	return error ? TAKE(error) : output_finish(output);
}

int main(int argc, char **argv)
{
	return program_run(&opinfo, run, argc, argv);
}
