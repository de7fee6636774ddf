#include "convert/diff/comparison.h"

#include <math.h>

/** How often equal programs may seem to differ in the total, up or down. */
#define TOTAL_RISK 0.02
/** How often they may seem to differ in any function at all. */
#define FUNCTIONS_RISK 0.05

#define NANOSECONDS_PER_MILLISECOND 1e6

void comparison_destroy(struct comparison *comparison)
{
	if (!comparison)
		return;
	matching_deinit(&comparison->matching);
	for (enum side side = 0; side < SIDE_COUNT; side++)
		side_runs_deinit(&comparison->runs[side]);
	free(comparison->functions.items);
	free(comparison);
}

static bool has_cost(const struct measure *measure)
{
	return measure->total.count || measure->total.weight;
}

/** Finds the first measure of the old side that the new one has too. */
static struct opa_error *find_shared_measure(struct view *const views[SIDE_COUNT],
					     struct notices *notices, uint32_t ret[SIDE_COUNT])
{
	const struct view *old = views[SIDE_OLD], *new = views[SIDE_NEW];
	for (uint32_t i = 0; i < old->measures.count; i++) {
		for (uint32_t j = 0; j < new->measures.count; j++) {
			const struct measure *a = &old->measures.items[i],
					     *b = &new->measures.items[j];
			if (!has_cost(a) || !has_cost(b) || strcmp(a->name, b->name) != 0)
				continue;
			ret[SIDE_OLD] = i;
			ret[SIDE_NEW] = j;
			if (old->measures.count == 1 && new->measures.count == 1)
				return NULL;
			return notices_warn(
				notices,
				"of several events, only %s is compared; choose with --event",
				a->name);
		}
	}
	return error_new(OPA_ERROR_USAGE,
			 "%s and %s have samples of no event in common (their first are %s and %s),"
			 " so their costs cannot be compared; 'opreport { } { }' compares shares",
			 old->name, new->name, old->measures.items[0].name,
			 new->measures.items[0].name);
}

/** The unit of a measure's weights, or of its counts where those stand in for them. */
static struct opa_error *unit_of(struct view *view, uint32_t measure, const char **ret)
{
	const struct opa_event *event = &view->measures.items[measure].event;
	opa_text name = event->weight_name ?: event->count_name;
	opa_text unit = event->weight_name ? event->weight_unit : event->count_unit;
	bool is_plain = !unit || bytes_are(opa_text_get(view->profile, unit), "count");
	return view_text(view, is_plain ? name : unit, ret);
}

static struct opa_error *choose_measures(struct comparison *comparison,
					 struct view *const views[SIDE_COUNT], const char *event,
					 struct notices *notices)
{
	uint32_t *measures = comparison->measures;
	if (!event)
		TRY(find_shared_measure(views, notices, measures));
	const char *units[SIDE_COUNT];
	for (enum side side = 0; side < SIDE_COUNT; side++) {
		if (event)
			TRY(view_find_measure(views[side], event, &measures[side]));
		TRY(unit_of(views[side], measures[side], &units[side]));
	}
	const struct measure *old = &views[SIDE_OLD]->measures.items[measures[SIDE_OLD]];
	const struct measure *new = &views[SIDE_NEW]->measures.items[measures[SIDE_NEW]];
	if (strcmp(units[SIDE_OLD], units[SIDE_NEW]) != 0)
		return error_new(OPA_ERROR_USAGE,
				 "%s is in %s and %s in %s, so their costs cannot be compared",
				 views[SIDE_OLD]->name, units[SIDE_OLD], views[SIDE_NEW]->name,
				 units[SIDE_NEW]);
	if (old->event.excluded != new->event.excluded)
		return error_new(OPA_ERROR_USAGE,
				 "%s and %s differ in whether kernel and user code were sampled, so"
				 " their costs cannot be compared; record both in the same way",
				 views[SIDE_OLD]->name, views[SIDE_NEW]->name);
	bool is_time = strcmp(units[SIDE_NEW], "nanoseconds") == 0;
	comparison->event = new->name;
	comparison->unit = is_time ? "milliseconds" : units[SIDE_NEW];
	comparison->source.unit_weight = is_time ? NANOSECONDS_PER_MILLISECOND : 1;
	return NULL;
}

static struct opa_error *find_runs(struct comparison *comparison, enum cost_basis per,
				   struct notices *notices)
{
	bool is_timed = false, has_durations = true;
	for (enum side side = 0; side < SIDE_COUNT; side++) {
		const struct view *view = comparison->matching.views[side];
		struct side_runs *runs = &comparison->runs[side];
		TRY(side_runs_find(view, comparison->measures[side], runs));
		struct observation all = side_runs_total(runs);
		if (per == PER_SECOND && all.seconds <= 0)
			return error_new(
				OPA_ERROR_USAGE,
				"%s does not say for how long it was recorded, so it has no"
				" cost for each second",
				view->name);
		if (all.runs > runs->observations.count)
			TRY(notices_warn(
				notices,
				"%s has added up its %zu runs, so their spread is not known;"
				" merge with --keep=run",
				view->name, all.runs));
		is_timed |= runs->ran_for_set_time;
		has_durations &= all.seconds > 0;
		comparison->has_spread |= runs->observations.count > 1;
	}
	comparison->source.runs = comparison->runs;
	comparison->source.is_per_second =
		per == PER_WHAT_FITS ? is_timed && has_durations : per == PER_SECOND;
	return NULL;
}

static double size_of(const struct match_costs *costs)
{
	return fabs(costs->sums[SIDE_OLD].cost) + fabs(costs->sums[SIDE_NEW].cost);
}

static struct compared_function describe(const struct matching *matching, uint32_t index)
{
	const struct match *match = matching_row(matching, index);
	enum side side = match->sides[SIDE_NEW].function ? SIDE_NEW : SIDE_OLD;
	const struct view *view = matching->views[side];
	opa_index image = view_function(view, match->sides[side].function)->image;
	return (struct compared_function){
		.match = index,
		.name = match->name ? string_pool_get(&matching->names, match->name).data
				    : "(no symbols)",
		.image = image ? view_image_name(view, image) : "",
	};
}

/**
 * The functions share one risk, as in Bonferroni's correction, but in proportion to their costs.
 * So thousands of small functions do not blunt the test of the few that matter.
 */
static struct opa_error *estimate_functions(const struct matching *matching,
					    const struct cost_sums *costs, compared_vector *ret)
{
	double all = 0;
	for (uint32_t i = 1; i <= matching->matches.count; i++)
		all += size_of(&costs->of_match[i]);
	ret->count = 0;
	for (uint32_t i = 1; i <= matching->matches.count; i++) {
		const struct match_costs *own = &costs->of_match[i];
		if (size_of(own) == 0)
			continue;
		struct compared_function function = describe(matching, i);
		function.change = change_estimate(own->sums, costs->designs,
						  FUNCTIONS_RISK * size_of(own) / all);
		TRY(vector_push(ret, function));
	}
	return NULL;
}

static int compare_functions(const void *left, const void *right, void *unused)
{
	const struct compared_function *a = left, *b = right;
	return COMPARE(fabs(b->change.amount), fabs(a->change.amount)) ?:
	       COMPARE(b->change.amount, a->change.amount) ?: strcmp(a->name, b->name) ?:
	       strcmp(a->image, b->image);
}

static struct opa_error *estimate(struct comparison *comparison)
{
	compared_vector *functions = &comparison->functions;
	AUTO(cost_sums_deinit) struct cost_sums own = { 0 };
	TRY(costs_sum_own(&comparison->source, &own));
	comparison->total = change_estimate(own.of_match[0].sums, own.designs, TOTAL_RISK);
	TRY(estimate_functions(&comparison->matching, &own, functions));
	for (size_t i = 0; i < functions->count; i++)
		if (change_is_beyond_noise(&functions->items[i].change))
			comparison->explained_change += functions->items[i].change.amount;

	if (comparison->is_inclusive) {
		AUTO(cost_sums_deinit) struct cost_sums inclusive = { 0 };
		TRY(costs_sum_inclusive(&comparison->source, &own, &inclusive));
		TRY(estimate_functions(&comparison->matching, &inclusive, functions));
	}
	vector_sort(functions, compare_functions, NULL);
	return NULL;
}

struct opa_error *comparison_create(struct view *old, struct view *new,
				    const struct comparison_options *options,
				    struct notices *notices, struct comparison **ret)
{
	struct view *const views[SIDE_COUNT] = { old, new };
	AUTO(comparison_guard) struct comparison *comparison = NULL;
	TRY(ALLOCATE(comparison, 1));
	comparison->matching = (struct matching){ .views = { old, new } };
	comparison->source.matching = &comparison->matching;
	comparison->is_inclusive = options->inclusive;
	TRY(choose_measures(comparison, views, options->event, notices));
	TRY(find_runs(comparison, options->per, notices));
	for (enum side side = 0; side < SIDE_COUNT; side++) {
		if (options->inclusive)
			TRY(view_need_stacks(views[side], "--inclusive"));
		TRY(view_show_one_measure(views[side], comparison->measures[side]));
		TRY(view_list_caveats(views[side], options->inclusive, notices));
	}
	TRY(matching_build(&comparison->matching, comparison->runs));
	TRY(estimate(comparison));
	*ret = TAKE(comparison);
	return NULL;
}

double comparison_percent(const struct comparison *comparison, double amount)
{
	return percent_of(amount, fabs(comparison->total.costs[SIDE_OLD]));
}

bool comparison_is_regression(const struct comparison *comparison, double percent)
{
	// The total has the noise of every function, so one that changed can be clear when it is
	// not.
	const struct change *total = &comparison->total;
	return comparison_percent(comparison, total->amount) > percent &&
	       (change_is_beyond_noise(total) ||
		comparison_percent(comparison, comparison->explained_change) > percent);
}
