#include "convert/report/report.h"

#include <math.h>

void cost_table_init(struct cost_table *table, size_t columns)
{
	*table = (struct cost_table){ .keys = INTERN_OF(struct cost_key, second),
				      .columns = columns };
}

void cost_table_deinit(struct cost_table *table)
{
	intern_deinit(&table->keys);
	free(table->costs.items);
}

struct opa_error *cost_table_row(struct cost_table *table, struct cost_key key, uint32_t *ret)
{
	TRY(intern_add(&table->keys, &key, ret));
	return vector_resize(&table->costs, table->keys.count * table->columns);
}

static struct report_class class_of(const struct report *report, const struct opa_sample *sample)
{
	const struct opa_profile *profile = report->view->profile;
	const struct opa_thread *thread = &opa_threads(profile)[sample->thread];
	const struct opa_process *process = &opa_processes(profile)[thread->process];
	unsigned separate = opa_runs(profile)[sample->run].separate, merge = report->options->merge;
	bool by_thread = separate & OPA_SEPARATE_THREADS && !(merge & MERGE_TGID);
	return (struct report_class){
		.measure = report->view->measure_of_event[sample->event],
		.tgid = by_thread && process->has_id ? process->id + 1 : 0,
		.tid = by_thread && thread->has_id && !(merge & MERGE_TID) ? thread->id + 1 : 0,
		.cpu = separate & OPA_SEPARATE_CPUS && !(merge & MERGE_CPU) ? sample->cpu_plus_1
									    : 0,
	};
}

/** Returns false if the sample is left out. */
static bool find_application(const struct report *report, const struct opa_sample *sample,
			     opa_index *ret)
{
	const struct view *view = report->view;
	opa_index image = opa_locations(view->profile)[view_leaf(view, sample)].image;
	*ret = view_application(view, sample->thread, image);
	return true;
}

bool report_place(const struct report *report, const struct opa_sample *sample,
		  struct report_slot *ret)
{
	struct report_class key = class_of(report, sample);
	uint32_t index = intern_find(&report->classes, &key);
	if (!index || !find_application(report, sample, &ret->application))
		return false;
	ret->column = ((const struct report_class *)intern_row(&report->classes, index))->column;
	return true;
}

opa_index report_application(const struct report *report, opa_index application, uint32_t function)
{
	return report->options->merge & MERGE_LIB ? view_function(report->view, function)->image
						  : application;
}

static int compare_classes(const void *left, const void *right, void *context)
{
	const struct report_class *a = intern_row(context, *(const uint32_t *)left);
	const struct report_class *b = intern_row(context, *(const uint32_t *)right);
	return COMPARE(a->cpu, b->cpu) ?: COMPARE(a->tgid, b->tgid) ?: COMPARE(a->tid, b->tid) ?:
	       COMPARE(a->measure, b->measure);
}

static struct opa_error *find_axis(struct report *report)
{
	bool events = false, tgids = false, tids = false, cpus = false, only_main_threads = true;
	for (size_t i = 0; i < report->class_of_column.count; i++) {
		const struct report_class *first = report_column(report, 0),
					  *other = report_column(report, i);
		events |= other->measure != first->measure;
		tgids |= other->tgid != first->tgid;
		tids |= other->tid != first->tid;
		cpus |= other->cpu != first->cpu;
		only_main_threads &= other->tid == other->tgid;
	}
	tids &= !only_main_threads;
	report->axis = cpus ? AXIS_CPU : tids ? AXIS_TID : tgids ? AXIS_TGID : AXIS_EVENT;
	// A thread's id says which process it is in, so those two make one axis.
	if (events + (tgids || tids) + cpus > 1)
		return error_new(
			OPA_ERROR_USAGE,
			"%s differs by more than one of event, thread and CPU, which cannot all"
			" stand side by side; use --merge",
			report->view->name);
	return NULL;
}

static struct opa_error *find_classes(struct report *report)
{
	const struct view *view = report->view;
	for (opa_index i = 1; i <= opa_count(view->profile, OPA_SAMPLES); i++) {
		const struct opa_sample *sample = &opa_samples(view->profile)[i];
		struct report_class key = class_of(report, sample), *found;
		opa_index application;
		if (!find_application(report, sample, &application))
			continue;
		TRY(intern_get(&report->classes, &key, &found));
		cost_add(&found->total, view_cost(view, sample));
	}
	uint32_t index;
	if (!report->classes.count)
		TRY(intern_add(&report->classes, &(struct report_class){ 0 }, &index));

	u32_vector *order = &report->class_of_column;
	for (index = 1; index <= report->classes.count; index++)
		TRY(vector_push(order, index));
	vector_sort(order, compare_classes, &report->classes);
	for (uint32_t i = 0; i < order->count; i++)
		((struct report_class *)intern_row(&report->classes, order->items[i]))->column = i;
	return find_axis(report);
}

struct opa_error *report_init(struct report *report, struct view *view,
			      const struct report_options *options)
{
	report->view = view;
	report->options = options;
	report->classes = INTERN_OF(struct report_class, cpu);
	TRY(find_classes(report));

	cost_table_init(&report->symbols, report->classes.count);
	for (opa_index i = 1; i <= opa_count(view->profile, OPA_SAMPLES); i++) {
		const struct opa_sample *sample = &opa_samples(view->profile)[i];
		struct report_slot slot;
		if (!report_place(report, sample, &slot))
			continue;
		uint32_t function = view_function_at(view, view_leaf(view, sample)), row;
		struct cost_key key = { report_application(report, slot.application, function),
					function };
		TRY(cost_table_row(&report->symbols, key, &row));
		cost_add(&cost_table_costs(&report->symbols, row)[slot.column],
			 view_cost(view, sample));
	}
	return NULL;
}

void report_deinit(struct report *report)
{
	intern_deinit(&report->classes);
	free(report->class_of_column.items);
	cost_table_deinit(&report->symbols);
}

struct opa_error *report_totals(const struct report *report, struct cost **ret)
{
	TRY(ALLOCATE(*ret, (size_t)report->classes.count));
	for (size_t i = 0; i < report->classes.count; i++)
		(*ret)[i] = report_column(report, i)->total;
	return NULL;
}

bool report_reaches_threshold(const struct report *report, const struct cost *costs,
			      const struct cost *totals)
{
	double threshold = report->options->threshold;
	for (size_t i = 0; i < report->classes.count; i++)
		if (totals[i].weight &&
		    fabs(100.0 * (double)costs[i].weight / (double)totals[i].weight) >= threshold)
			return true;
	return threshold == 0;
}

const char *report_image_name(const struct report *report, opa_index image)
{
	return report->options->long_filenames ? report->view->image_paths[image]
					       : view_image_name(report->view, image);
}
