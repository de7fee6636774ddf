#include "convert/export/exporter.h"

#include "common/program.h"

#include <fnmatch.h>

static const struct exporter *const exporters[] = {
	&pprof_exporter,    &folded_exporter, &callgrind_exporter, &flamegraph_exporter,
	&dot_exporter,	    &gprof_exporter,  &firefox_exporter,   &perf_script_exporter,
	&text_exporter,	    &xml_exporter,    &opa_exporter,	   &llvm_sample_exporter,
	&gcc_afdo_exporter,
};

struct opa_error *exporter_named(const char *name, const struct exporter **ret)
{
	const char *names[ARRAY_SIZE(exporters) + 1] = { 0 };
	for (size_t i = 0; i < ARRAY_SIZE(exporters); i++)
		names[i] = exporters[i]->name;
	unsigned choice;
	TRY(option_choice(bytes_of(name), names, &choice));
	*ret = exporters[choice];
	return NULL;
}

struct opa_error *exporter_for_path(const char *path, const struct exporter **ret)
{
	const char *name = bytes_base_name(bytes_of(path)).data;
	for (size_t i = 0; i < ARRAY_SIZE(exporters); i++) {
		*ret = exporters[i];
		for (const char *const *pattern = (*ret)->patterns; *pattern; pattern++)
			if (fnmatch(*pattern, name, FNM_CASEFOLD) == 0)
				return NULL;
	}
	return error_new(
		OPA_ERROR_USAGE,
		"the name '%s' implies no format; choose one with -f (see 'opconvert --help')",
		path);
}

void exporters_print_help(FILE *out)
{
	fputs("\nFormats, and the names of OUT that imply them:\n", out);
	for (size_t i = 0; i < ARRAY_SIZE(exporters); i++) {
		fprintf(out, "  %-13s%s:", exporters[i]->name, exporters[i]->summary);
		for (const char *const *pattern = exporters[i]->patterns; *pattern; pattern++)
			fprintf(out, " %s", *pattern);
		fputc('\n', out);
	}
}

struct opa_error *export_groups(const struct export_job *job, uint32_t **ret)
{
	const struct opa_profile *profile = job->view->profile;
	TRY(ALLOCATE(*ret, (size_t)opa_count(profile, OPA_SAMPLES) + 1));
	for (opa_index i = 1; i <= opa_count(profile, OPA_SAMPLES); i++)
		(*ret)[i] = export_measure_of(job, &opa_samples(profile)[i]);
	return NULL;
}

struct opa_bytes export_process_name(const struct view *view, opa_index process)
{
	const struct opa_process *row = &opa_processes(view->profile)[process];
	struct opa_bytes name = opa_text_get(view->profile, row->name);
	if (bytes_trim(name).size)
		return name;
	opa_text path = opa_images(view->profile)[row->application].path;
	name = bytes_base_name(opa_text_get(view->profile, path));
	return bytes_trim(name).size ? name : bytes_of("unknown");
}

uint32_t export_next_measure(const struct view *view, uint32_t from)
{
	for (; from < view->measures.count; from++)
		if (view->measures.items[from].total.count ||
		    view->measures.items[from].total.weight)
			return from;
	return (uint32_t)view->measures.count;
}

enum export_callers export_callers_of(const struct export_job *job, uint32_t measure)
{
	const struct opa_profile *profile = job->view->profile;
	bool stacks = false, arcs = false;
	for (opa_index i = 1; !stacks && i <= opa_count(profile, OPA_SAMPLES); i++) {
		const struct opa_sample *sample = &opa_samples(profile)[i];
		stacks = opa_stacks(profile)[sample->stack].parent &&
			 export_measure_of(job, sample) == measure;
	}
	for (opa_index i = 1; !arcs && i <= opa_count(profile, OPA_ARCS); i++)
		arcs = export_arc_is_of(job, &opa_arcs(profile)[i], measure);
	if (arcs)
		return stacks ? CALLERS_IN_BOTH : CALLERS_IN_ARCS;
	return stacks ? CALLERS_IN_STACKS : CALLERS_UNKNOWN;
}

struct opa_error *export_refuse_negative(const struct export_job *job, const char *output)
{
	return error_new(
		OPA_ERROR_UNSUPPORTED,
		"%s has negative values, which %s cannot hold; choose another event, or pprof",
		job->view->name, output);
}

static struct opa_error *add_column(const struct export_job *job, struct export_column column,
				    struct string_pool *taken, column_vector *columns)
{
	struct view *view = job->view;
	const struct measure *measure =
		&view->measures.items[job->first_measure + column.measure - 1];
	const struct opa_event *event = &measure->event;
	opa_text name = column.is_weight ? event->weight_name : event->count_name;
	if (!name)
		return NULL;
	TRY(view_text(view, column.is_weight ? event->weight_unit : event->count_unit,
		      &column.unit));
	column.name = measure->name;
	if (name != event->name)
		TRY(view_text(view, name, &column.name));

	// The first column keeps a name such as "samples", which Go's compiler looks for.
	uint32_t index, before = taken->entries.count;
	TRY(string_pool_add(taken, bytes_of(column.name), &index));
	if (index <= before) {
		struct opa_bytes longer;
		TRY(arena_format(&view->arena, &longer, "%s_%s", measure->name, column.name));
		column.name = longer.data;
	}
	return vector_push(columns, column);
}

struct opa_error *export_columns(const struct export_job *job, column_vector *ret)
{
	AUTO(string_pool_deinit) struct string_pool taken = { 0 };
	for (uint32_t measure = 1; measure <= job->measure_count; measure++) {
		TRY(add_column(job, (struct export_column){ .measure = measure }, &taken, ret));
		TRY(add_column(job, (struct export_column){ .measure = measure, .is_weight = true },
			       &taken, ret));
	}
	return NULL;
}

struct opa_error *export_shown_column(const struct export_job *job, struct export_column *ret)
{
	AUTO_FREE column_vector columns = { 0 };
	TRY(export_columns(job, &columns));
	*ret = (struct export_column){ 0 };
	for (size_t i = 0; i < columns.count && columns.items[i].measure == 1; i++)
		if (i == 0 || job->value != EXPORT_COUNT)
			*ret = columns.items[i];
	return NULL;
}
