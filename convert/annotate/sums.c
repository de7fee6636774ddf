/* Adding up samples by line, file, function or instruction, with or without their callers. */
#include "convert/annotate/annotate.h"
#include "convert/view/stack_walk.h"

struct summing {
	const struct annotator *annotator;
	place_keyer *key_of;
	void *context;
	struct cost_table *table;
};

/** Gives 0 for a place that does not count. */
static struct opa_error *find_row(const struct summing *summing, opa_index location,
				  const struct view_frame *frame, uint32_t *ret)
{
	const struct report *report = summing->annotator->report;
	struct annotated_place place = { location, view_function_at(report->view, location),
					 frame };
	struct cost_key key = { 0 };
	*ret = 0;
	// With --inclusive, -i and -e can also name a function that was inlined, as in opreport.
	bool is_chosen = report->is_chosen[place.function];
	if (report->options->inclusive)
		is_chosen = report->options->include_symbols
				    ? is_chosen || report->is_chosen[frame->function]
				    : is_chosen && report->is_chosen[frame->function];
	if (is_chosen)
		TRY(summing->key_of(summing->context, &place, &key));
	return key.first ? cost_table_row(summing->table, key, ret) : NULL;
}

static struct opa_error *enter(void *context, const struct walk_step *caller,
			       struct walk_step *step)
{
	const struct summing *summing = context;
	return find_row(summing, step->location,
			&summing->annotator->view->frames.items[step->frame], &step->key);
}

static struct opa_error *count(void *context, const struct walk_step *caller,
			       const struct walk_step *step)
{
	const struct summing *summing = context;
	uint32_t column = report_slot(summing->annotator->report, step->group)->column;
	cost_add(&cost_table_costs(summing->table, step->key)[column], step->total);
	return NULL;
}

struct opa_error *annotator_sum(const struct annotator *annotator, place_keyer *key_of,
				void *context, struct cost_table *table)
{
	const struct view *view = annotator->view;
	const struct report *report = annotator->report;
	struct summing summing = { annotator, key_of, context, table };
	if (report->options->inclusive)
		return view_walk_stacks(view, &(struct stack_visitor){ report->slot_of_sample, true,
								       enter, count, &summing });

	for (opa_index i = 1; i <= opa_count(view->profile, OPA_SAMPLES); i++) {
		const struct opa_sample *sample = &opa_samples(view->profile)[i];
		opa_index leaf = view_leaf(view, sample);
		struct report_slot slot;
		uint32_t row = 0;
		if (report_place(report, sample, &slot))
			TRY(find_row(&summing, leaf, view_innermost(view, leaf), &row));
		if (row)
			cost_add(&cost_table_costs(table, row)[slot.column],
				 view_cost(view, sample));
	}
	return NULL;
}
