#include "convert/report/text.h"

#include "convert/report/groups.h"

#include <inttypes.h>
#include <math.h>

/** Nearly all shares are like this, and printf would take a fifth of a call graph's time for them.
 */
static bool format_plain_share(double percent, struct short_text *ret)
{
	double scaled = percent * 10000;
	if (!(percent > 0.001 && percent < 99.9) || fabs(scaled - (uint32_t)scaled - 0.5) < 0.001)
		return false;
	uint32_t rest =
		(uint32_t)(scaled + 0.5); // NOLINT(bugprone-incorrect-roundings): no tie is left.
	*ret = (struct short_text){ " 0.0000" };
	for (size_t at = strlen(ret->text) - 1; rest; at--) {
		at -= ret->text[at] == '.';
		ret->text[at] = (char)('0' + rest % 10);
		rest /= 10;
	}
	return true;
}

struct short_text format_share(double percent, bool with_sign)
{
	struct short_text result;
	if (!with_sign && format_plain_share(percent, &result))
		return result;
	char digits[28];
	if (percent == 0)
		snprintf(digits, sizeof(digits), "0");
	else if (fabs(percent) <= 0.001)
		snprintf(digits, sizeof(digits), with_sign ? "%+.1e" : "%.1e", percent);
	else
		snprintf(digits, sizeof(digits), with_sign ? "%+.4f" : "%.4f", percent);
	if (bytes_start_with(bytes_of(digits), "100."))
		digits[strlen("100.000")] = '\0';
	snprintf(result.text, sizeof(result.text), "%7s", digits);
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

static struct opa_error *write_event(const struct report *report, size_t column, FILE *out)
{
	const struct measure *measure = report_measure(report, column);
	const struct opa_event *event = &measure->event;
	if (measure_is_timer(measure)) {
		fputs("Profiling through timer interrupt\n", out);
		return NULL;
	}
	const char *description, *mask;
	TRY(view_text(report->view, event->description ?: event->name, &description));
	TRY(view_text(report->view, event->mask_description, &mask));
	const char *modes = event->excluded & OPA_MODE_KERNEL ? ", user code only"
			    : event->excluded & OPA_MODE_USER ? ", kernel only"
							      : "";
	fprintf(out, "Counted %s events (%s%s)", measure->label, description, modes);
	if (!report_column(report, column)->mixes_masks)
		fprintf(out, " with a unit mask of 0x%02" PRIx64 " (%s)", event->mask,
			*mask ? mask : "No unit mask");
	fprintf(out, " count %" PRId64 "\n", measure_period(measure));
	return NULL;
}

struct opa_error *write_heading(struct report *report, FILE *out)
{
	TRY(write_cpu(report->view, out));
	size_t columns = report->classes.count;
	for (size_t i = 0; i < (report->axis == AXIS_EVENT ? columns : 1); i++)
		TRY(write_event(report, i, out));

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

struct opa_error *write_functions(struct report *report, FILE *out)
{
	return report->options->call_graph ? write_call_graph(report, out)
					   : write_symbol_list(report, out);
}

struct opa_error *report_write_text(struct report *report, FILE *out)
{
	if (!report->options->no_header)
		TRY(write_heading(report, out));
	if (report->view->groups.keys.count)
		return write_groups(report, out);
	return report->options->symbols ? write_functions(report, out)
					: write_image_summary(report, out);
}
