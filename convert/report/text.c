#include "convert/report/text.h"

#include <inttypes.h>
#include <math.h>

struct short_text format_percent(int64_t part, int64_t total)
{
	struct short_text result;
	double percent = total ? 100.0 * (double)part / (double)total : 0;
	if (percent == 0)
		snprintf(result.text, sizeof(result.text), "%7d", 0);
	else if (fabs(percent) <= 0.001)
		snprintf(result.text, sizeof(result.text), "%7.1e", percent);
	else
		snprintf(result.text, sizeof(result.text), "%7.4f", percent);
	if (strcmp(result.text, "100.0000") == 0)
		result.text[strlen("100.000")] = '\0';
	return result;
}

static struct opa_error *write_cpu(struct view *view, FILE *out)
{
	const struct opa_run *runs = opa_runs(view->profile);
	opa_index count = opa_count(view->profile, OPA_RUNS);
	const struct opa_run *first = &runs[count > 0];
	const char *model;
	TRY(view_text(view, first->cpu_model, &model));
	fprintf(out, "CPU: %s", *model ? model : "unknown");
	if (first->cpu_hz)
		fprintf(out, ", speed %g MHz (estimated)", (double)first->cpu_hz / 1e6);

	bool others = false;
	for (opa_index i = 2; i <= count; i++)
		others |= runs[i].cpu_model != first->cpu_model;
	fputs(others ? ", and others\n" : "\n", out);
	return NULL;
}

static struct opa_error *write_event(struct view *view, const struct measure *measure, FILE *out)
{
	const struct opa_event *event = &measure->event;
	const char *description, *mask;
	TRY(view_text(view, event->description ?: event->name, &description));
	TRY(view_text(view, event->mask_description, &mask));
	const char *modes = event->excluded & OPA_MODE_KERNEL ? ", user code only"
			    : event->excluded & OPA_MODE_USER ? ", kernel only"
							      : "";
	// Where samples differ in weight, their mean stands for the period.
	int64_t period = (int64_t)event->period;
	if ((!period || measure->periods_differ) && measure->total.count > 0)
		period = measure->total.weight / measure->total.count;
	fprintf(out,
		"Counted %s events (%s%s) with a unit mask of 0x%02" PRIx64 " (%s) count %" PRId64
		"\n",
		measure->name, description, modes, event->mask, *mask ? mask : "No unit mask",
		period);
	return NULL;
}

struct opa_error *write_heading(struct report *report, FILE *out)
{
	struct view *view = report->view;
	TRY(write_cpu(view, out));
	size_t columns = report->classes.count;
	for (size_t i = 0; i < (report->axis == AXIS_EVENT ? columns : 1); i++)
		TRY(write_event(view, &view->measures.items[report_column(report, i)->measure],
				out));

	for (size_t i = 0; i < columns; i++) {
		const struct report_class *class = report_column(report, i);
		if (report->axis == AXIS_CPU)
			fprintf(out, "Samples on CPU %d\n", (int)(class->cpu - 1));
		else if (report->axis == AXIS_TID)
			fprintf(out, "Processes with a thread ID of %d\n", (int)(class->tid - 1));
		else if (report->axis == AXIS_TGID)
			fprintf(out, "Processes with a thread group ID of %d\n",
				(int)(class->tgid - 1));
	}
	return NULL;
}

struct opa_error *report_write_text(struct report *report, FILE *out)
{
	if (!report->options->no_header)
		TRY(write_heading(report, out));
	if (report->options->call_graph)
		return write_call_graph(report, out);
	return report->options->symbols ? write_symbol_list(report, out)
					: write_image_summary(report, out);
}
