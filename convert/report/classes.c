/* Dividing samples into the classes that stand side by side. */
#include "convert/report/report.h"

/** What decides the class of a sample or an arc. */
struct origin {
	opa_index run;
	opa_index event;
	opa_index thread;
	uint32_t cpu_plus_1;
};

#define ORIGIN_OF(row)                                                                             \
	((struct origin){ (row)->run, (row)->event, (row)->thread, (row)->cpu_plus_1 })

/** Returns false if the report leaves the event out. */
static bool class_of(const struct report *report, struct origin origin, struct report_class *ret)
{
	const struct report_options *options = report->options;
	const struct opa_profile *profile = report->view->profile;
	const struct opa_thread *thread = &opa_threads(profile)[origin.thread];
	const struct opa_process *process = &opa_processes(profile)[thread->process];
	unsigned separate = opa_runs(profile)[origin.run].separate, merge = options->merge;
	// Groups take the place of those columns.
	if (report->view->groups.keys.count)
		separate = 0;
	bool by_thread = separate & OPA_SEPARATE_THREADS && !(merge & MERGE_TGID);
	bool by_cpu = separate & OPA_SEPARATE_CPUS && !(merge & MERGE_CPU);
	uint32_t measure = report->view->measure_of_event[origin.event];
	*ret = (struct report_class){
		.measure = report->measure_alias[measure],
		.tgid = by_thread && process->has_id ? process->id + 1 : 0,
		.tid = by_thread && thread->has_id && !(merge & MERGE_TID) ? thread->id + 1 : 0,
		.cpu = by_cpu ? origin.cpu_plus_1 : 0,
		.mixes_masks = report->measure_alias[measure] != measure,
	};
	return !options->measure_count || measure - options->first_measure < options->measure_count;
}

static bool place(const struct report *report, struct origin origin, struct report_slot *ret)
{
	struct report_class key;
	uint32_t index = class_of(report, origin, &key) ? intern_find(&report->classes, &key) : 0;
	const struct report_class *class = intern_row(&report->classes, index);
	bool merges = report->options->merge & MERGE_LIB;
	ret->application = merges ? 0 : view_program(report->view, origin.thread);
	ret->column = class->column;
	return index;
}

bool report_place_arc(const struct report *report, const struct opa_arc *arc,
		      struct report_slot *ret)
{
	return place(report, ORIGIN_OF(arc), ret);
}

static struct opa_error *alias_measures(struct report *report)
{
	struct maskless {
		struct opa_event event;
		uint32_t first;
	} * found;
	const struct view *view = report->view;
	AUTO(intern_deinit) struct intern kinds = INTERN_OF(struct maskless, event);
	TRY(ALLOCATE(report->measure_alias, view->measures.count));
	for (uint32_t i = 0; i < view->measures.count; i++) {
		struct maskless key = { view->measures.items[i].event, i };
		key.event.mask = key.event.mask_description = key.event.position = 0;
		TRY(intern_get(&kinds, &key, &found));
		report->measure_alias[i] =
			report->options->merge & MERGE_UNIT_MASK ? found->first : i;
	}
	return NULL;
}

static struct opa_error *add_class(struct report *report, struct origin origin)
{
	struct report_class key, *class;
	if (!class_of(report, origin, &key))
		return NULL;
	TRY(intern_get(&report->classes, &key, &class));
	class->mixes_masks |= key.mixes_masks;
	return NULL;
}

/** Threads come first, so that in XML each has its columns together. */
static int compare_classes(const void *left, const void *right, void *context)
{
	const struct report_class *a = intern_row(context, *(const uint32_t *)left);
	const struct report_class *b = intern_row(context, *(const uint32_t *)right);
	return COMPARE(a->tgid, b->tgid) ?: COMPARE(a->tid, b->tid) ?: COMPARE(a->cpu, b->cpu) ?:
	       COMPARE(a->measure, b->measure);
}

static struct opa_error *find_axis(struct report *report)
{
	bool events = false, tgids = false, tids = false, cpus = false;
	for (size_t i = 0; i < report->class_of_column.count; i++) {
		const struct report_class *first = report_column(report, 0),
					  *other = report_column(report, i);
		events |= other->measure != first->measure;
		tgids |= other->tgid != first->tgid;
		tids |= other->tid != first->tid;
		cpus |= other->cpu != first->cpu;
	}
	report->axis = cpus ? AXIS_CPU : tids ? AXIS_TID : tgids ? AXIS_TGID : AXIS_EVENT;
	// A thread's id says which process it is in, so those two make one axis.
	if (events + (tgids || tids) + cpus > 1 && !report->options->xml && !report->options->json)
		return error_new(
			OPA_ERROR_USAGE,
			"%s differs by more than one of event, thread and CPU, which cannot all"
			" stand side by side; use --merge, or choose with event:, tid: or cpu:",
			report->view->name);
	return NULL;
}

struct placed_origin {
	struct origin origin;
	uint32_t slot;
};

/** Leaves the number of each sample's origin where its slot will be. */
static struct opa_error *list_origins(struct report *report, struct intern *origins)
{
	const struct opa_sample *samples = opa_samples(report->view->profile);
	opa_index count = opa_count(report->view->profile, OPA_SAMPLES);
	TRY(ALLOCATE(report->slot_of_sample, (size_t)count + 1));
	uint32_t index = 0;
	for (opa_index i = 1; i <= count; i++) {
		struct placed_origin key = { ORIGIN_OF(&samples[i]), 0 };
		if (!index || memcmp(&key, intern_row(origins, index), sizeof(key)) != 0)
			TRY(intern_add(origins, &key, &index));
		report->slot_of_sample[i] = index;
	}
	return NULL;
}

static struct opa_error *place_samples(struct report *report, const struct intern *origins)
{
	report->slots = INTERN_OF(struct report_slot, column);
	TRY(intern_reserve(&report->slots, 0));
	for (uint32_t i = 1; i <= origins->count; i++) {
		struct placed_origin *placed = intern_row(origins, i);
		struct report_slot slot;
		if (place(report, placed->origin, &slot))
			TRY(intern_add(&report->slots, &slot, &placed->slot));
	}
	for (opa_index i = opa_count(report->view->profile, OPA_SAMPLES); i > 0; i--)
		report->slot_of_sample[i] =
			((struct placed_origin *)intern_row(origins, report->slot_of_sample[i]))
				->slot;
	return NULL;
}

struct opa_error *report_find_classes(struct report *report)
{
	const struct opa_profile *profile = report->view->profile;
	report->classes = INTERN_OF(struct report_class, cpu);
	TRY(alias_measures(report));
	AUTO(intern_deinit) struct intern origins = INTERN_OF(struct placed_origin, origin);
	TRY(list_origins(report, &origins));
	for (uint32_t i = 1; i <= origins.count; i++)
		TRY(add_class(report, ((struct placed_origin *)intern_row(&origins, i))->origin));
	for (opa_index i = 1; report->options->call_graph && i <= opa_count(profile, OPA_ARCS); i++)
		TRY(add_class(report, ORIGIN_OF(&opa_arcs(profile)[i])));
	uint32_t index;
	struct report_class empty = { .measure = report->options->first_measure };
	if (!report->classes.count)
		TRY(intern_add(&report->classes, &empty, &index));

	u32_vector *order = &report->class_of_column;
	for (index = 1; index <= report->classes.count; index++)
		TRY(vector_push(order, index));
	vector_sort(order, compare_classes, &report->classes);
	for (uint32_t i = 0; i < order->count; i++)
		((struct report_class *)intern_row(&report->classes, order->items[i]))->column = i;
	TRY(place_samples(report, &origins));
	return find_axis(report);
}
