/* opreport: prints where a profile's samples fell, in OProfile's layout. */
#include "common/output.h"
#include "convert/reading.h"
#include "convert/report/report.h"

#include <sys/stat.h>

struct settings {
	struct reading_settings reading;
	struct report_options report;
	const char *output;
};

enum {
	OPTION_BY = OPTION_LONG_ONLY,
};

static const struct option_spec options[] = {
	{ OPTION_BY, "by", GROUP_KEY_CHOICES,
	  "show a row and a bar for each of these; with a list of functions, one list for each" },
	{ 'o', "output-file", "FILE", "write to FILE" },
	{ 0 },
};

static struct opa_error *take_option(void *context, int id, const char *value)
{
	struct settings *settings = context;
	if (id == OPTION_BY)
		return group_keys_parse(&settings->reading.view.by, value);
	settings->output = value;
	return NULL;
}

static const struct program opreport = {
	.name = "opreport",
	.usage = "[OPTION...] " READING_OPERANDS " [{ OLD } { NEW }]",
	.summary = "Show where a profile's samples fell, or how two profiles differ.",
	.examples = "  opreport run.opa\n"
		    "  opreport -l -g -t 1 run.opa lib-image:'*libssl*'\n"
		    "  opreport --inclusive run.opa time:10-20\n"
		    "  opreport --by=minute profiles/ host:web3 since:14:00 until:14:10\n"
		    "  opreport -c run.opa | less\n"
		    "  opreport -l { before.opa } { after.opa }\n",
	.groups =
		(const struct option_group[]){
			{ report_layout_options, report_take_option,
			  offsetof(struct settings, report) },
			{ report_choice_options, report_take_option,
			  offsetof(struct settings, report) },
			{ options, take_option, 0 },
			READING_OPTION_GROUPS(struct settings),
			{ 0 },
		},
	.print_more_help = reading_print_help,
};

static struct opa_error *prepare(const struct settings *settings, struct view *view, bool may_group,
				 struct notices *notices, struct report *report)
{
	const struct report_options *wanted = &settings->report;
	if (wanted->inclusive)
		TRY(view_need_stacks(view, "--inclusive"));
	if (wanted->call_graph && view->groups.keys.count)
		TRY(view_need_stacks(view, "--callgraph with --by"));
	TRY(view_list_caveats(view, wanted->call_graph || wanted->inclusive, notices));
	if (may_group && !(wanted->merge & MERGE_TID))
		TRY(view_group_busy_threads(view));
	return report_init(report, view, wanted);
}

static struct opa_error *write_difference(struct settings *settings,
					  const struct operands *operands, struct notices *notices)
{
	AUTO(view_guard) struct view *old_view = NULL;
	AUTO(view_guard) struct view *new_view = NULL;
	TRY(reading_load_difference(&settings->reading, operands, settings->output, notices,
				    &old_view, &new_view));
	settings->report.merge |= MERGE_BUILD;
	AUTO(report_deinit) struct report old = { 0 };
	AUTO(report_deinit) struct report new = { 0 };
	TRY(prepare(settings, old_view, false, notices, &old));
	TRY(prepare(settings, new_view, false, notices, &new));

	AUTO(output_guard) struct output *output = NULL;
	TRY(output_create(settings->output, DEFFILEMODE, &output));
	progress_writing(notices->progress, output->stream);
	TRY(report_write_difference(&old, &new, notices, output->stream));
	return output_finish(output);
}

static struct opa_error *write_report(struct settings *settings, const struct operands *operands,
				      struct notices *notices)
{
	AUTO(view_guard) struct view *view = NULL;
	TRY(reading_load(&settings->reading, operands, settings->output, notices, &view));
	AUTO(report_deinit) struct report report = { 0 };
	bool is_text = !settings->report.xml && !settings->report.json;
	TRY(prepare(settings, view, is_text, notices, &report));

	AUTO(output_guard) struct output *output = NULL;
	TRY(output_create(settings->output, DEFFILEMODE, &output));
	progress_writing(notices->progress, output->stream);
	TRY(settings->report.xml    ? report_write_xml(&report, notices, output->stream)
	    : settings->report.json ? report_write_json(&report, output->stream)
				    : report_write_text(&report, output->stream));
	return output_finish(output);
}

static struct opa_error *run(int argc, char **argv, struct notices *notices)
{
	AUTO(reading_settings_deinit) struct settings settings = { .output = "-" };
	AUTO(arena_deinit) struct arena arena = { 0 };
	TRY(program_describe_command(&opreport, argc, argv, &arena, &settings.report.title));
	struct operands operands;
	TRY(program_parse(&opreport, argc, argv, &settings, &operands));
	if (!operands.items)
		return NULL;
	bool is_difference = reading_is_difference(&operands);
	TRY(report_check_options(&settings.report, is_difference));
	if (settings.reading.view.by.count && (is_difference || settings.report.xml))
		return error_new(OPA_ERROR_USAGE,
				 "neither a difference nor XML has a place for --by");
	settings.reading.view.lines = settings.report.debug_info || settings.report.inclusive;
	settings.reading.view.lines_optional = !settings.report.debug_info;
	settings.reading.view.flat = !settings.report.call_graph && !settings.report.inclusive;
	settings.reading.view.contents = settings.report.xml && settings.report.details;
	return is_difference ? write_difference(&settings, &operands, notices)
			     : write_report(&settings, &operands, notices);
}

int main(int argc, char **argv)
{
	return program_run(&opreport, run, argc, argv);
}
