#include "convert/report/stack_sums.h"

#include "convert/view/stack_walk.h"

/** A function's latest call, which is usually its next one too. */
struct last_call {
	struct cost_key key;
	uint32_t row; ///< Of the sums.
};

struct summing {
	struct report *report;
	enum stack_sum kind;
	struct cost_table *sums;
	struct last_call *last_calls; ///< By function.
};

static struct opa_error *enter(void *context, const struct walk_step *caller,
			       struct walk_step *step)
{
	struct summing *summing = context;
	struct report *report = summing->report;
	TRY(report_row(report, report_slot(report, step->group)->application, step->function,
		       &step->note));
	struct cost_key key = { step->note, 0 };
	if (summing->kind == SUM_ARCS)
		key = (struct cost_key){ caller->note, step->note };

	struct last_call *last = &summing->last_calls[step->function];
	if (key.first && (last->key.first != key.first || last->key.second != key.second)) {
		last->key = key;
		TRY(cost_table_row(summing->sums, key, &last->row));
	}
	step->key = key.first ? last->row : 0;
	return NULL;
}

static struct opa_error *count(void *context, const struct walk_step *caller,
			       const struct walk_step *step)
{
	const struct summing *summing = context;
	uint32_t column = report_slot(summing->report, step->group)->column;
	cost_add(&cost_table_costs(summing->sums, step->key)[column], step->total);
	return NULL;
}

struct opa_error *report_sum_stacks(struct report *report, enum stack_sum kind,
				    struct cost_table *sums)
{
	AUTO_FREE struct last_call *last_calls = NULL;
	TRY(ALLOCATE(last_calls, (size_t)report->view->functions.count + 1));
	struct summing summing = { report, kind, sums, last_calls };
	struct stack_visitor visitor = { report->slot_of_sample, kind == SUM_FUNCTIONS, enter,
					 count, &summing };
	return view_walk_stacks(report->view, &visitor);
}
