/* opdiff: says what costs more or less than it did, beyond noise. */
#include "common/output.h"
#include "convert/diff/output.h"
#include "convert/export/exporter.h"
#include "convert/reading.h"

#include <sys/stat.h>

#define MOST_PERCENT 1e6

struct settings {
	struct reading_settings reading;
	struct comparison_options comparison;
	struct diff_job job;
	const char *output;
	bool json;
};

enum {
	OPTION_INCLUSIVE = OPTION_LONG_ONLY,
	OPTION_FAIL_ABOVE,
	OPTION_JSON,
	OPTION_ALL,
	OPTION_EVENT,
	OPTION_PER,
};

static const struct option_spec options[] = {
	{ OPTION_INCLUSIVE, "inclusive", NULL, "give each function the cost of all that it calls" },
	{ OPTION_FAIL_ABOVE, "fail-above", "PERCENT",
	  "exit with 4 if the cost grew, beyond noise, by more than this share of the old total" },
	{ OPTION_JSON, "json", NULL, "write JSON" },
	{ OPTION_ALL, "all", NULL, "also list the functions whose change is within noise" },
	{ OPTION_EVENT, "event", "NAME", "compare this event (default: the first that both have)" },
	{ OPTION_PER, "per", "run|second",
	  "what costs are for (default: a second if recordings ran for a set time, else a run)" },
	{ 'o', "output", "OUT",
	  "write to OUT; a name that ends in .html gets a page, besides the usual output" },
	{ 0 },
};

/** Takes "5" and "5%". */
static struct opa_error *parse_percent(const char *value, double *ret)
{
	AUTO_FREE char *number =
		strndup(value, strlen(value) - bytes_end_with(bytes_of(value), "%"));
	return number ? option_decimal(number, 0, MOST_PERCENT, ret) : error_no_memory();
}

static struct opa_error *take_option(void *context, int id, const char *value)
{
	struct settings *settings = context;
	unsigned choice;
	switch (id) {
	case OPTION_INCLUSIVE:
		settings->comparison.inclusive = true;
		break;
	case OPTION_FAIL_ABOVE:
		settings->job.has_limit = true;
		return parse_percent(value, &settings->job.limit);
	case OPTION_JSON:
		settings->json = true;
		break;
	case OPTION_ALL:
		settings->job.shows_all = true;
		break;
	case OPTION_EVENT:
		settings->comparison.event = value;
		break;
	case OPTION_PER:
		TRY(option_choice(bytes_of(value), (const char *const[]){ "run", "second", NULL },
				  &choice));
		settings->comparison.per = choice == 0 ? PER_RUN : PER_SECOND;
		break;
	case 'o':
		settings->output = value;
		break;
	}
	return NULL;
}

static const struct program opdiff = {
	.name = "opdiff",
	.usage = "[OPTION...] (OLD NEW [SPECIFICATION...] | " READING_OPERANDS
		 " { OLD... } { NEW... })",
	.summary = "Show what costs more or less than it did, beyond noise.",
	.examples = "  opdiff before.opa after.opa\n"
		    "  opdiff --fail-above 5 old-runs/ new-runs/\n"
		    "  opdiff --inclusive { a1.opa a2.opa a3.opa } { b1.opa b2.opa b3.opa }\n"
		    "  opdiff --json all.opa { label:release=1 } { label:release=2 }\n",
	.groups = (const struct option_group[]){ { options, take_option, 0 },
						 READING_OPTION_GROUPS(struct settings),
						 { 0 } },
	.print_more_help = reading_print_help,
};

typedef VECTOR(char *) word_vector;

static struct opa_error *names_an_input(char *operand, bool *ret)
{
	AUTO(selection_deinit) struct selection selection = { 0 };
	TRY(selection_parse(&selection, (struct operands){ &operand, 1 }));
	*ret = selection.tags[TAG_INPUT].count || selection.tags[TAG_ARCHIVE].count ||
	       selection.tags[TAG_SESSION].count;
	return NULL;
}

static struct opa_error *refuse_operands(const struct operands *operands)
{
	// A mistyped side passes for the name of an image.
	for (size_t i = 0; operands->count == SIDE_COUNT && i < SIDE_COUNT; i++)
		if (!strchr(operands->items[i], ':') && access(operands->items[i], F_OK) != 0)
			return error_system("cannot open %s", operands->items[i]);
	return error_new(OPA_ERROR_USAGE,
			 "give two profiles or folders, or put each side in braces, as in"
			 " 'opdiff { a1.opa a2.opa } { b1.opa b2.opa }'");
}

/** Turns "OLD NEW SPECIFICATION..." into "SPECIFICATION... { OLD } { NEW }". */
static struct opa_error *add_braces(const struct operands *operands, word_vector *ret)
{
	AUTO_FREE word_vector sides = { 0 };
	for (size_t i = 0; i < operands->count; i++) {
		bool is_input;
		TRY(names_an_input(operands->items[i], &is_input));
		TRY(vector_push(is_input ? &sides : ret, operands->items[i]));
	}
	if (sides.count != SIDE_COUNT)
		return refuse_operands(operands);
	char *braced[] = { (char *)"{", sides.items[SIDE_OLD], (char *)"}",
			   (char *)"{", sides.items[SIDE_NEW], (char *)"}" };
	return vector_append(ret, braced, ARRAY_SIZE(braced));
}

static bool names_a_page(const char *path)
{
	const struct exporter *exporter;
	AUTO_ERROR struct opa_error *error = exporter_for_path(path, &exporter);
	return !error && exporter == &flamegraph_exporter;
}

static struct opa_error *write_page(const struct comparison *comparison, const char *path)
{
	AUTO(output_guard) struct output *output = NULL;
	TRY(output_create(path, DEFFILEMODE, &output));
	TRY(diff_write_page(comparison, output->stream));
	return output_finish(output);
}

static struct opa_error *compare(struct settings *settings, const struct operands *operands,
				 struct notices *notices)
{
	settings->reading.view.lines = true;
	settings->reading.view.lines_optional = true;
	if (!settings->reading.has_demangle)
		settings->reading.view.demangle = DEMANGLE_SHORT;
	AUTO(view_guard) struct view *old = NULL;
	AUTO(view_guard) struct view *new = NULL;
	TRY(reading_load_difference(&settings->reading, operands, settings->output, notices, &old,
				    &new));
	AUTO(comparison_guard) struct comparison *comparison = NULL;
	TRY(comparison_create(old, new, &settings->comparison, notices, &comparison));

	bool wants_page = names_a_page(settings->output);
	if (wants_page)
		TRY(write_page(comparison, settings->output));
	AUTO(output_guard) struct output *output = NULL;
	TRY(output_create(wants_page ? "-" : settings->output, DEFFILEMODE, &output));
	progress_writing(notices->progress, output->stream);
	struct diff_job job = settings->job;
	job.comparison = comparison;
	job.out = output->stream;
	TRY(settings->json ? diff_write_json(&job) : diff_write_text(&job));
	notices->regressed = diff_job_fails(&job);
	return output_finish(output);
}

static struct opa_error *run(int argc, char **argv, struct notices *notices)
{
	AUTO(reading_settings_deinit) struct settings settings = { .output = "-" };
	struct operands operands;
	TRY(program_parse(&opdiff, argc, argv, &settings, &operands));
	if (!operands.items)
		return NULL;
	if (reading_is_difference(&operands))
		return compare(&settings, &operands, notices);
	AUTO_FREE word_vector words = { 0 };
	TRY(add_braces(&operands, &words));
	return compare(&settings, &(struct operands){ words.items, words.count }, notices);
}

int main(int argc, char **argv)
{
	return program_run(&opdiff, run, argc, argv);
}
