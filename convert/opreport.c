/* opreport: prints where a profile's samples fell, in OProfile's layout. */
#include "common/cursor.h"
#include "common/output.h"
#include "convert/reading.h"
#include "convert/report/report.h"

#include <sys/stat.h>

struct settings {
	struct reading_settings reading;
	struct report_options report;
	const char *output;
};

static const struct option_spec options[] = {
	{ 'l', "symbols", NULL, "list functions" },
	{ 'c', "callgraph", NULL, "list functions with their callers and callees" },
	{ 'a', "accumulated", NULL, "add running totals to a list" },
	{ 'w', "show-address", NULL, "add each function's address to a list" },
	{ '%', "global-percent", NULL, "give every share as one of the grand total" },
	{ 't', "threshold", "PERCENT", "leave out rows with a smaller share" },
	{ 'm', "merge", "LIST", "add up across cpu, tid, tgid, lib or all" },
	{ 'r', "reverse-sort", NULL, "put the smallest first" },
	{ 'f', "long-filenames", NULL, "show whole paths" },
	{ 'n', "no-header", NULL, "leave out the heading and the column titles" },
	{ 'o', "output-file", "FILE", "write to FILE" },
	{ 0 },
};

static struct opa_error *take_merge(const char *list, unsigned *merge)
{
	static const char *const names[] = { "cpu", "tid", "tgid", "lib", "all", NULL };
	static const unsigned axes[] = { MERGE_CPU, MERGE_TID, MERGE_TGID, MERGE_LIB, ~0U };
	struct cursor cursor = cursor_over(bytes_of(list), false);
	do {
		unsigned choice;
		TRY(option_choice(cursor_until(&cursor, ','), names, &choice));
		*merge |= axes[choice];
	} while (cursor.left);
	return NULL;
}

static struct opa_error *take_option(void *context, int id, const char *value)
{
	struct settings *settings = context;
	struct report_options *report = &settings->report;
	report->symbols |= id == 'l' || id == 'c';
	report->call_graph |= id == 'c';
	report->accumulated |= id == 'a';
	report->show_address |= id == 'w';
	report->global_percent |= id == '%';
	report->reverse |= id == 'r';
	report->long_filenames |= id == 'f';
	report->no_header |= id == 'n';
	if (id == 'o')
		settings->output = value;
	if (id == 't')
		return option_decimal(value, 0, 100, &report->threshold);
	return id == 'm' ? take_merge(value, &report->merge) : NULL;
}

static const struct program opreport = {
	.name = "opreport",
	.usage = "[OPTION...] " READING_OPERANDS,
	.summary = "Show where the samples of IN (an archive, a session directory or '-') fell.",
	.examples = "  opreport run.opa\n"
		    "  opreport -l -t 1 run.opa\n"
		    "  opreport -c run.opa | less\n",
	.groups = (const struct option_group[]){ { options, take_option, 0 },
						 READING_OPTION_GROUPS(struct settings),
						 { 0 } },
	.print_more_help = reading_print_help,
};

static struct opa_error *check_options(const struct report_options *report)
{
	if (!report->symbols && (report->accumulated || report->show_address))
		return error_new(OPA_ERROR_USAGE,
				 "--accumulated and --show-address need --symbols");
	if (report->global_percent && report->symbols && !report->call_graph)
		return error_new(OPA_ERROR_USAGE,
				 "with --symbols, --global-percent needs --callgraph");
	return NULL;
}

static struct opa_error *run(int argc, char **argv, struct notices *notices)
{
	AUTO(reading_settings_deinit) struct settings settings = { .output = "-" };
	struct operands operands;
	TRY(program_parse(&opreport, argc, argv, &settings, &operands));
	if (!operands.items)
		return NULL;
	TRY(check_options(&settings.report));

	AUTO(view_guard) struct view *view = NULL;
	TRY(reading_load(&settings.reading, &operands, settings.output, notices, &view));
	TRY(view_warn_of_gaps(view, settings.report.call_graph, notices));
	AUTO(report_deinit) struct report report = { 0 };
	TRY(report_init(&report, view, &settings.report));

	AUTO(output_guard) struct output *output = NULL;
	TRY(output_create(settings.output, DEFFILEMODE, &output));
	TRY(report_write_text(&report, output->stream));
	return output_finish(output);
}

int main(int argc, char **argv)
{
	return program_run(&opreport, run, argc, argv);
}
