/* The pieces of opreport's text. */
#ifndef CONVERT_REPORT_TEXT_H
#define CONVERT_REPORT_TEXT_H

#include "convert/report/report.h"

struct short_text {
	char text[32];
};

/** A percentage in seven characters, or more if it is large. */
struct short_text format_share(double percent, bool with_sign);

static inline struct short_text format_percent(int64_t part, int64_t total)
{
	return format_share(percent_of((double)part, (double)total), false);
}

/** Whether it is OProfile's timer mode, which has no period. */
static inline bool measure_is_timer(const struct measure *measure)
{
	return strcmp(measure->label, "TIMER") == 0 && !measure->event.period;
}

/** Where samples differ in weight, their mean stands for the period. */
static inline int64_t measure_period(const struct measure *measure)
{
	bool is_fixed = measure->event.period && !measure->periods_differ;
	return is_fixed || measure->total.count <= 0 ? (int64_t)measure->event.period
						     : measure->total.weight / measure->total.count;
}

/** The lines that say what was counted, and on what. */
struct opa_error *write_heading(struct report *report, FILE *out);

/** The list of functions that the options ask for. */
struct opa_error *write_functions(struct report *report, FILE *out);

struct opa_error *write_image_summary(const struct report *report, FILE *out);
struct opa_error *write_symbol_list(struct report *report, FILE *out);
struct opa_error *write_call_graph(struct report *report, FILE *out);

#endif
