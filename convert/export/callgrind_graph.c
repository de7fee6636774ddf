#include "convert/export/callgrind_graph.h"

#include "convert/view/cycles.h"
#include "convert/view/stack_walk.h"

/** How deep in their stacks a function's samples have it, on average. */
struct depth {
	double sum;
	double samples;
};

/** The entry that a frame was last charged to, which is usually the next one too. */
struct last_charge {
	uint32_t site; ///< One more than the calling frame; 0 for the root.
	uint32_t measure;
	uint32_t entry;
};

struct building {
	const struct export_job *job;
	struct intern *entries;
	struct depth *depths;		  ///< By function.
	bool *has_arcs;			  ///< By measure.
	struct last_charge *last_charges; ///< By frame.
};

static void building_deinit(struct building *building)
{
	free(building->depths);
	free(building->has_arcs);
	free(building->last_charges);
}

static void charge(struct building *building, const struct last_charge *last, struct cost cost)
{
	cost_add(&((struct callgrind_entry *)intern_row(building->entries, last->entry))->cost,
		 cost);
}

struct callgrind_entry callgrind_entry_at(const struct view *view, opa_index location,
					  uint32_t frame_index, uint32_t measure)
{
	const struct view_frame *frame = &view->frames.items[frame_index];
	// callgrind_annotate would list the cost in another file as a function of its own.
	bool in_own_file = frame->file == view_function(view, frame->function)->source_file;
	return (struct callgrind_entry){
		.address = view->places[location].address,
		.function = frame->function,
		.line = in_own_file ? frame->line : 0,
		.measure = measure,
	};
}

/** Tells whether any sample has more than one frame. */
static struct opa_error *add_own_costs(struct building *building, bool *any_calls)
{
	const struct export_job *job = building->job;
	const struct view *view = job->view;
	for (opa_index i = 1; i <= opa_count(view->profile, OPA_SAMPLES); i++) {
		const struct opa_sample *sample = &opa_samples(view->profile)[i];
		uint32_t measure = export_measure_of(job, sample);
		if (!measure)
			continue;
		if (sample->count < 0 || sample->weight < 0)
			return export_refuse_negative(job, "callgrind files");
		const struct opa_stack *leaf = &opa_stacks(view->profile)[sample->stack];
		const struct view_place *place = &view->places[leaf->location];
		uint32_t innermost = place->first_frame + place->frame_count - 1;
		*any_calls |= leaf->parent || place->frame_count > 1;

		struct last_charge *last = &building->last_charges[innermost];
		if (last->measure != measure) {
			struct callgrind_entry key =
				callgrind_entry_at(view, leaf->location, innermost, measure);
			last->measure = measure;
			TRY(intern_add(building->entries, &key, &last->entry));
		}
		charge(building, last, view_cost(view, sample));
	}
	memset(building->last_charges, 0, view->frames.count * sizeof(*building->last_charges));
	return NULL;
}

static struct opa_error *count_call(void *context, const struct walk_step *caller,
				    const struct walk_step *step)
{
	struct building *building = context;
	if (!caller->depth && building->has_arcs[step->group])
		return NULL;
	struct last_charge *last = &building->last_charges[step->frame];
	uint32_t site = caller->depth ? caller->frame + 1 : 0;
	if (last->measure != step->group || last->site != site) {
		struct callgrind_entry key = { .measure = step->group };
		if (site)
			key = callgrind_entry_at(building->job->view, caller->location,
						 caller->frame, step->group);
		key.callee = step->function;
		*last = (struct last_charge){ site, step->group, 0 };
		TRY(intern_add(building->entries, &key, &last->entry));
	}
	charge(building, last, step->total);
	struct depth *depth = &building->depths[step->function];
	depth->sum += (double)step->depth * ((double)step->total.count + 1);
	depth->samples += (double)step->total.count + 1;
	return NULL;
}

/** Within a cycle, calls that lead from a usually deeper function to a shallower one are cut. */
static struct opa_error *mark_cycle_closers(struct intern *entries, uint32_t function_count,
					    const struct depth *depths)
{
	AUTO_FREE edge_vector edges = { 0 };
	for (uint32_t i = 1; i <= entries->count; i++) {
		const struct callgrind_entry *entry = intern_row(entries, i);
		if (entry->function && entry->callee)
			TRY(vector_push(&edges,
					(struct graph_edge){ entry->function, entry->callee }));
	}
	AUTO_FREE uint32_t *component = NULL;
	TRY(ALLOCATE(component, (size_t)function_count + 1));
	TRY(find_cycles(&edges, function_count, component));

	for (uint32_t i = 1; i <= entries->count; i++) {
		struct callgrind_entry *entry = intern_row(entries, i);
		uint32_t from = entry->function, to = entry->callee;
		if (!from || !to || component[from] != component[to])
			continue;
		double from_depth = depths[from].sum / depths[from].samples;
		double to_depth = depths[to].sum / depths[to].samples;
		entry->closes_cycle = (COMPARE(from_depth, to_depth) ?: COMPARE(from, to)) > 0;
	}
	return NULL;
}

struct opa_error *callgrind_graph_build(const struct export_job *job, struct intern *entries)
{
	const struct view *view = job->view;
	*entries = INTERN_OF(struct callgrind_entry, measure);
	AUTO(building_deinit) struct building building = { .job = job, .entries = entries };
	TRY(ALLOCATE(building.depths, (size_t)view->functions.count + 1));
	TRY(ALLOCATE(building.last_charges, view->frames.count));
	TRY(ALLOCATE(building.has_arcs, (size_t)job->measure_count + 1));
	for (uint32_t measure = 1; measure <= job->measure_count; measure++)
		building.has_arcs[measure] = opa_count(view->profile, OPA_ARCS) &&
					     export_callers_of(job, measure) == CALLERS_IN_ARCS;

	bool any_calls = false;
	TRY(add_own_costs(&building, &any_calls));
	AUTO_FREE uint32_t *groups = NULL;
	TRY(export_groups(job, &groups));
	if (any_calls)
		TRY(view_walk_stacks(view, &(struct stack_visitor){ groups, true, NULL, count_call,
								    &building }));
	TRY(mark_cycle_closers(entries, view->functions.count, building.depths));
	for (uint32_t measure = 1; measure <= job->measure_count; measure++)
		if (building.has_arcs[measure])
			TRY(callgrind_add_arcs(job, measure, entries));
	return NULL;
}
