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
	struct export_job job;
};

enum {
	OPTION_EVENT = OPTION_LONG_ONLY,
	OPTION_BY,
	OPTION_WEIGHTS,
	OPTION_ARGUMENTS,
	OPTION_IMAGE_NAMES,
};

static const struct option_spec options[] = {
	{ 'o', "output", "OUT", "write to OUT, or '-' for standard output" },
	{ 'f', "format", "FORMAT", "what to write, if the name of OUT does not say" },
	{ OPTION_EVENT, "event", "NAME", "write only this event" },
	{ OPTION_BY, "by", GROUP_KEY_CHOICES,
	  "put these before each stack, as its outermost frames" },
	{ OPTION_WEIGHTS, "weights", NULL,
	  "in folded stacks, write weights even if they are all equal" },
	{ OPTION_IMAGE_NAMES, "image-names", NULL,
	  "in folded stacks, put each function's image after its name" },
	{ OPTION_ARGUMENTS, "arguments", NULL,
	  "show the recorded command's arguments, which may hold secrets" },
	{ 't', "threshold", "PERCENT", "in dot, draw every function whose total is this or more" },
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
	case OPTION_BY:
		return group_keys_parse(&settings->reading.view.by, value);
	case OPTION_WEIGHTS:
		settings->job.value = EXPORT_WEIGHT;
		break;
	case OPTION_ARGUMENTS:
		settings->job.shows_arguments = true;
		break;
	case OPTION_IMAGE_NAMES:
		settings->job.shows_images = true;
		break;
	case 't':
		settings->job.has_threshold = true;
		return option_decimal(value, 0, 100, &settings->job.threshold);
	}
	return NULL;
}

static void print_more_help(FILE *out)
{
	exporters_print_help(out);
	reading_print_help(out);
}

static const struct program opconvert = {
	.name = "opconvert",
	.usage = "[OPTION...] -o OUT " READING_OPERANDS,
	.summary = "Write a profile as a flame graph, or in another tool's format.",
	.examples = "  opconvert -o run.pb.gz run.opa && go tool pprof run.pb.gz\n"
		    "  opconvert -o callgrind.out.run run.opa && kcachegrind callgrind.out.run\n"
		    "  opconvert -o flames.html perf.data\n"
		    "  opconvert -f folded --event page-faults -o - run.opa\n",
	.groups = (const struct option_group[]){ { options, take_option, 0 },
						 READING_OPTION_GROUPS(struct settings),
						 { 0 } },
	.print_more_help = print_more_help,
};

/** Naming one of an event's two values, as in alloc_objects or alloc_space, asks for that one. */
static enum export_choice value_named(const struct export_job *job, const char *name)
{
	const struct opa_profile *profile = job->view->profile;
	const struct opa_event *event = &job->view->measures.items[job->first_measure].event;
	struct opa_bytes count_name = opa_text_get(profile, event->count_name);
	if (bytes_are(count_name, name))
		return EXPORT_COUNT;
	return bytes_end_with(count_name, "samples") ? EXPORT_USUAL_VALUE : EXPORT_WEIGHT;
}

static struct opa_error *choose_measures(const struct settings *settings, struct export_job *job,
					 struct notices *notices)
{
	const struct view *view = job->view;
	job->measure_count = (uint32_t)view->measures.count;
	if (settings->event) {
		TRY(view_find_measure(view, settings->event, &job->first_measure));
		job->measure_count = 1;
	} else if (settings->exporter->holds_one_event) {
		uint32_t first = export_next_measure(view, 0);
		job->first_measure = first < job->measure_count ? first : 0;
		if (export_next_measure(view, first + 1) < job->measure_count)
			TRY(notices_warn(
				notices,
				"%s has %u events and %s holds one, so this is %s; choose with --event",
				view->name, job->measure_count, settings->exporter->name,
				view->measures.items[first].name));
		job->measure_count = 1;
	}
	const char *name = settings->event ?: view->measures.items[job->first_measure].name;
	job->value = job->value ?: value_named(job, name);
	return NULL;
}

static struct opa_error *warn_of_arcs(const struct exporter *exporter, const struct export_job *job,
				      struct notices *notices)
{
	const struct view *view = job->view;
	for (uint32_t i = 1; opa_count(view->profile, OPA_ARCS) && i <= job->measure_count; i++) {
		enum export_callers callers = export_callers_of(job, i);
		if (callers == CALLERS_IN_BOTH)
			return notices_warn(notices,
					    "%s has stacks for some runs and only arcs for others;"
					    " the arcs are left out",
					    view->name);
		if (callers == CALLERS_IN_ARCS && exporter->needs_stacks)
			return notices_warn(
				notices,
				"%s has only caller-callee arcs and %s needs whole stacks, so this"
				" shows no callers; callgrind, dot and gprof show arcs",
				view->name, exporter->name);
	}
	return NULL;
}

static struct opa_error *open_output(const struct settings *settings, mode_t mode,
				     struct output **ret)
{
	TRY(output_create(settings->output, mode, ret));
	return settings->exporter->is_binary ? output_check_not_terminal(*ret) : NULL;
}

static struct opa_error *write_view(struct settings *settings, const struct operands *operands,
				    struct notices *notices)
{
	settings->reading.view.lines = settings->exporter->needs_lines;
	settings->reading.view.time_bins = settings->exporter->needs_time_bins;
	settings->reading.view.times = settings->exporter->needs_times;
	settings->reading.view.lines_optional = !settings->exporter->needs_code;
	settings->reading.view.whole_lines = settings->exporter->needs_code;
	settings->reading.view.contents = settings->exporter->needs_code;
	if (settings->exporter->is_picture && !settings->reading.has_demangle)
		settings->reading.view.demangle = DEMANGLE_SHORT;
	AUTO(view_guard) struct view *view = NULL;
	TRY(reading_load(&settings->reading, operands, settings->output, notices, &view));
	struct export_job job = settings->job;
	job.view = view;
	TRY(choose_measures(settings, &job, notices));
	if (job.measure_count == 1)
		TRY(view_show_one_measure(view, job.first_measure));
	TRY(view_list_caveats(view, !settings->exporter->is_flat, notices));
	if (!settings->exporter->is_flat)
		TRY(view_frame_groups(view));
	TRY(warn_of_arcs(settings->exporter, &job, notices));

	AUTO(output_guard) struct output *output = NULL;
	TRY(open_output(settings, DEFFILEMODE, &output));
	progress_writing(notices->progress, output->stream);
	job.out = output->stream;
	TRY(settings->exporter->write(&job));
	return output_finish(output);
}

static struct opa_error *copy_samples(struct settings *settings, const struct operands *operands,
				      struct notices *notices)
{
	AUTO(selection_deinit) struct selection selection = { 0 };
	TRY(reading_select(&settings->reading, operands, settings->output, &selection));
	AUTO(output_guard) struct output *output = NULL;
	TRY(open_output(settings, ARCHIVE_MODE, &output));
	struct copy_job job = { &selection, settings->event, &settings->reading.view.search,
				notices, output };
	return settings->exporter->copy(&job);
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
	if (settings.reading.view.by.count &&
	    (settings.exporter->copy || settings.exporter->needs_code ||
	     settings.exporter == &xml_exporter))
		return error_new(OPA_ERROR_USAGE, "%s has no place for --by",
				 settings.exporter->name);

	return settings.exporter->copy ? copy_samples(&settings, &operands, notices)
				       : write_view(&settings, &operands, notices);
}

int main(int argc, char **argv)
{
	return program_run(&opconvert, run, argc, argv);
}
