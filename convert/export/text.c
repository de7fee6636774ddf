/* opreport's list of functions, as text and as XML. */
#include "common/text.h"
#include "convert/export/exporter.h"
#include "convert/report/report.h"

static struct opa_error *write_report(const struct export_job *job, struct report_options options)
{
	options.first_measure = job->first_measure;
	options.measure_count = job->measure_count;
	struct opa_bytes title;
	TRY(arena_format(&job->view->arena, &title, "opreport --xml %s", job->view->name));
	TRY(text_escape(&job->view->arena, title, "", &options.title));

	AUTO(report_deinit) struct report report = { 0 };
	TRY(report_init(&report, job->view, &options));
	// Only --details would look for files, and warn of them.
	AUTO(notices_deinit) struct notices none = { 0 };
	return options.xml ? report_write_xml(&report, &none, job->out)
			   : report_write_text(&report, job->out);
}

static struct opa_error *write_text(const struct export_job *job)
{
	return write_report(job, (struct report_options){ .symbols = true });
}

static struct opa_error *write_xml(const struct export_job *job)
{
	return write_report(job, (struct report_options){
					 .symbols = true, .xml = true, .long_filenames = true });
}

const struct exporter text_exporter = {
	.name = "text",
	.summary = "what 'opreport -l' prints",
	.patterns = (const char *const[]){ "*.txt", NULL },
	.is_flat = true,
	.write = write_text,
};

const struct exporter xml_exporter = {
	.name = "xml",
	.summary = "what 'opreport --xml' prints",
	.patterns = (const char *const[]){ "*.xml", NULL },
	.is_flat = true,
	.write = write_xml,
};
