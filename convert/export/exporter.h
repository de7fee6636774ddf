/* The outputs of opconvert. A new one is a file, a row in exporter.c, and its tests. */
#ifndef CONVERT_EXPORT_EXPORTER_H
#define CONVERT_EXPORT_EXPORTER_H

#include "common/output.h"
#include "convert/view/view.h"

#include <stdio.h>

/** Which of a measure's values to write, where a format holds one. */
enum export_choice {
	EXPORT_USUAL_VALUE,
	EXPORT_COUNT,
	EXPORT_WEIGHT,
};

struct export_job {
	struct view *view;
	FILE *out;		///< The caller checks it for write errors.
	uint32_t first_measure; ///< The measures to write follow one another.
	uint32_t measure_count;
	enum export_choice value;
	bool shows_arguments; ///< Of the recorded command.
	bool shows_images;    ///< In folded stacks, after each name.
	bool has_threshold;
	double threshold; ///< In percent.
};

/** For a format that is written from the samples as they were recorded. */
struct copy_job {
	struct selection *selection;
	const char *event; ///< As view_find_measure() takes it; NULL for all.
	struct file_search *search;
	struct notices *notices;
	struct output *output; ///< For the exporter to finish.
};

struct exporter {
	const char *name;
	const char *summary;
	const char *const *patterns; ///< Names of files that imply this format; NULL-terminated.
	bool is_binary;
	bool holds_one_event;
	bool is_picture;   ///< It has little room for names, so they are short by default.
	bool is_flat;	   ///< It shows no callers.
	bool needs_lines;  ///< It shows lines or inlined frames.
	bool needs_code;   ///< It reads the instructions and lines of whole functions.
	bool needs_stacks; ///< It has no place for arcs.
	bool needs_time_bins;
	bool needs_times; ///< It is written from the view's timeline.
	struct opa_error *(*write)(const struct export_job *job);
	/** Instead of write(), for a format that keeps more than a view does. */
	struct opa_error *(*copy)(const struct copy_job *job);
};

extern const struct exporter callgrind_exporter, folded_exporter, pprof_exporter;
extern const struct exporter dot_exporter, flamegraph_exporter, gprof_exporter;
extern const struct exporter gcc_afdo_exporter, llvm_sample_exporter;
extern const struct exporter opa_exporter, text_exporter, xml_exporter;
extern const struct exporter firefox_exporter, perf_script_exporter;

struct opa_error *exporter_named(const char *name, const struct exporter **ret);
struct opa_error *exporter_for_path(const char *path, const struct exporter **ret);
void exporters_print_help(FILE *out);

/** The place of a sample's measure among the job's, counting from 1; 0 if it is left out. */
static inline uint32_t export_measure_of(const struct export_job *job,
					 const struct opa_sample *sample)
{
	uint32_t place = job->view->measure_of_event[sample->event] - job->first_measure;
	return place < job->measure_count ? place + 1 : 0;
}

/** export_measure_of() for every sample, as the groups of a call tree. The caller frees it. */
struct opa_error *export_groups(const struct export_job *job, uint32_t **ret);

/** @p measure is as export_measure_of() gives it. */
static inline const struct measure *export_measure(const struct export_job *job, uint32_t measure)
{
	return &job->view->measures.items[job->first_measure + measure - 1];
}

/** For a format with one value for one measure: whether that is the weight, or else the count. */
static inline bool export_shows_weights(const struct export_job *job)
{
	return job->value == EXPORT_USUAL_VALUE ? export_measure(job, 1)->weights_differ
						: job->value == EXPORT_WEIGHT;
}

/** Never empty. It is followed by a NUL, and is not escaped. */
struct opa_bytes export_process_name(const struct view *view, opa_index process);

/** The first of the view's measures, from @p from on, that has any cost; or their number. */
uint32_t export_next_measure(const struct view *view, uint32_t from);

/** Whether an arc belongs to @p measure, which is as export_measure_of() gives it. */
static inline bool export_arc_is_of(const struct export_job *job, const struct opa_arc *arc,
				    uint32_t measure)
{
	return arc->count > 0 &&
	       export_measure_of(job, &(struct opa_sample){ .event = arc->event }) == measure;
}

enum export_callers {
	CALLERS_UNKNOWN,
	CALLERS_IN_STACKS,
	CALLERS_IN_ARCS,
	CALLERS_IN_BOTH, ///< From runs of both kinds. Graphs are then made from the stacks.
};

enum export_callers export_callers_of(const struct export_job *job, uint32_t measure);

/** The error for a format that has no place for a negative cost. */
struct opa_error *export_refuse_negative(const struct export_job *job, const char *output);

/** One value of one measure. */
struct export_column {
	uint32_t measure; ///< As export_measure_of() gives it.
	bool is_weight;
	const char *name; ///< Distinct.
	const char *unit;
};

typedef VECTOR(struct export_column) column_vector;

/** Lists what the job's measures hold: for each, its count and its weight, if it has them. */
struct opa_error *export_columns(const struct export_job *job, column_vector *ret);

/** The column of the job's first measure that shares come from: usually its weight. */
struct opa_error *export_shown_column(const struct export_job *job, struct export_column *ret);

static inline int64_t export_value(const struct export_column *column, struct cost cost)
{
	return column->is_weight ? cost.weight : cost.count;
}

#endif
