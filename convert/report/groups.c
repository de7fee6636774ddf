#include "convert/report/groups.h"

void report_groups_deinit(struct report_groups *groups)
{
	free(groups->order.items);
	free(groups->costs);
	free(groups->totals);
	free(groups->slot_of_sample);
	free(groups->first_sample);
	free(groups->next_sample);
}

static void add_sample(struct report_groups *groups, opa_index index)
{
	const struct report *report = groups->report;
	const struct view *view = report->view;
	const struct opa_sample *sample = &opa_samples(view->profile)[index];
	struct report_slot slot;
	if (!report_place(report, sample, &slot))
		return;
	uint32_t group = view_group_of(sample);
	groups->next_sample[index] = groups->first_sample[group];
	groups->first_sample[group] = index;
	if (!report_totals_include(report, sample))
		return;
	for (; group; group = group_at(&view->groups, group)->parent)
		cost_add(&report_group_costs(groups, group)[slot.column], view_cost(view, sample));
}

static int compare_groups(const void *left, const void *right, void *context)
{
	const struct report_groups *groups = context;
	const struct groups *all = &groups->report->view->groups;
	uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
	while (group_at(all, a)->parent != group_at(all, b)->parent) {
		a = group_at(all, a)->parent;
		b = group_at(all, b)->parent;
	}
	int order = COMPARE(group_at(all, a)->date, group_at(all, b)->date) ?:
		    COMPARE(group_at(all, b)->running, group_at(all, a)->running) ?:
		    COMPARE(report_group_costs(groups, b)->weight, report_group_costs(groups, a)->weight) ?:
		    strcmp(group_name(all, a), group_name(all, b));
	return groups->report->options->reverse ? -order : order;
}

/** One busy thread among a thousand idle ones would reach no threshold by its whole time. */
static bool is_busy(const struct report *report, uint32_t group)
{
	const struct groups *all = &report->view->groups;
	return percent_of((double)group_at(all, group)->running, (double)all->running) >=
	       report->options->threshold;
}

struct opa_error *report_groups_init(struct report_groups *groups, struct report *report)
{
	const struct groups *all = &report->view->groups;
	size_t columns = report->classes.count;
	opa_index samples = opa_count(report->view->profile, OPA_SAMPLES);
	groups->report = report;
	TRY(report_totals(report, &groups->totals));
	TRY(ALLOCATE(groups->costs, ((size_t)all->rows.count + 1) * columns));
	TRY(ALLOCATE(groups->first_sample, (size_t)all->rows.count + 1));
	TRY(ALLOCATE(groups->next_sample, (size_t)samples + 1));
	for (opa_index i = samples; i > 0; i--)
		add_sample(groups, i);

	for (uint32_t group = 1; group <= all->rows.count; group++) {
		const struct cost *costs = report_group_costs(groups, group);
		if (groups->first_sample[group] && !costs_are_zero(costs, columns) &&
		    (report_reaches_threshold(report, costs, groups->totals) ||
		     is_busy(report, group)))
			TRY(vector_push(&groups->order, group));
	}
	vector_sort(&groups->order, compare_groups, groups);
	return NULL;
}

struct opa_error *report_enter_group(struct report_groups *groups, uint32_t group)
{
	struct report *report = groups->report;
	const struct opa_profile *profile = report->view->profile;
	if (!groups->slot_of_sample) {
		groups->slot_of_sample = TAKE(report->slot_of_sample);
		TRY(ALLOCATE(report->slot_of_sample, (size_t)opa_count(profile, OPA_SAMPLES) + 1));
	}
	for (opa_index i = groups->first_sample[groups->entered]; i; i = groups->next_sample[i])
		report->slot_of_sample[i] = 0;
	groups->entered = group;
	report_clear(report);
	for (opa_index i = groups->first_sample[group]; i; i = groups->next_sample[i]) {
		report->slot_of_sample[i] = groups->slot_of_sample[i];
		TRY(report_add_sample(report, &opa_samples(profile)[i]));
	}
	return NULL;
}
