/* opconvert: writes a profile in another tool's format. */
#include "common/output.h"
#include "convert/export/exporter.h"
#include "convert/reading.h"

#include <sys/stat.h>

struct settings {
	struct reading_settings reading;
	const char *output;
	const struct exporter *exporter;
	const char *event;
	bool weights;
};

enum {
	OPTION_EVENT = OPTION_LONG_ONLY,
	OPTION_WEIGHTS,
};

static const struct option_spec options[] = {
	{ 'o', "output", "OUT", "write to OUT, or '-' for standard output" },
	{ 'f', "format", "FORMAT", "what to write, if the name of OUT does not say" },
	{ OPTION_EVENT, "event", "NAME", "write only this event" },
	{ OPTION_WEIGHTS, "weights", NULL, "in folded stacks, write weights instead of counts" },
	{ 0 },
};

static struct opa_error *take_option(void *context, int id, const char *value)
{
	struct settings *settings = context;
	switch (id) {
	case 'o':
		settings->output = value;
		break;
	case 'f':
		return exporter_named(value, &settings->exporter);
	case OPTION_EVENT:
		settings->event = value;
		break;
	case OPTION_WEIGHTS:
		settings->weights = true;
		break;
	}
	return NULL;
}

static const struct program opconvert = {
	.name = "opconvert",
	.usage = "[OPTION...] -o OUT [IN]",
	.summary =
		"Write the profile IN (an archive, a session directory or '-') in another format.",
	.examples = "  opconvert -o run.pb.gz run.opa && go tool pprof run.pb.gz\n"
		    "  opconvert -o callgrind.out.run run.opa && kcachegrind callgrind.out.run\n"
		    "  opconvert -f folded --event page-faults -o - run.opa\n",
	.groups = (const struct option_group[]){ { options, take_option, 0 },
						 READING_OPTION_GROUPS(struct settings),
						 { 0 } },
	.print_more_help = exporters_print_help,
};

static struct opa_error *choose_measures(const struct settings *settings, struct export_job *job,
					 struct notices *notices)
{
	const struct view *view = job->view;
	job->weights = settings->weights;
	job->measure_count = (uint32_t)view->measures.count;
	if (settings->event)
		TRY(view_find_measure(view, settings->event, &job->first_measure));
	else if (settings->exporter->holds_one_event && job->measure_count > 1)
		TRY(notices_warn(
			notices,
			"%s has %u events and %s holds one, so this is %s; choose with --event",
			view->name, job->measure_count, settings->exporter->name,
			view->measures.items[0].name));
	if (settings->event || settings->exporter->holds_one_event)
		job->measure_count = 1;
	return NULL;
}

static struct opa_error *run(int argc, char **argv, struct notices *notices)
{
	AUTO(reading_settings_deinit) struct settings settings = { 0 };
	struct operands operands;
	TRY(program_parse(&opconvert, argc, argv, &settings, &operands));
	if (!operands.items)
		return NULL;
	if (!settings.output)
		return error_new(OPA_ERROR_USAGE,
				 "name the output with -o; see 'opconvert --help'");
	if (!settings.exporter)
		TRY(exporter_for_path(settings.output, &settings.exporter));

	AUTO(view_guard) struct view *view = NULL;
	TRY(reading_load(&settings.reading, &operands, settings.output, notices, &view));
	struct export_job job = { .view = view };
	TRY(choose_measures(&settings, &job, notices));
	TRY(view_warn_of_gaps(view, true, notices));

	AUTO(output_guard) struct output *output = NULL;
	TRY(output_create(settings.output, DEFFILEMODE, &output));
	if (settings.exporter->is_binary)
		TRY(output_check_not_terminal(output));
	job.out = output->stream;
	TRY(settings.exporter->write(&job));
	return output_finish(output);
}

int main(int argc, char **argv)
{
	return program_run(&opconvert, run, argc, argv);
}
