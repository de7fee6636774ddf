#include "convert/diff/costs.h"

#include "convert/view/stack_walk.h"

#include <math.h>

/** The risk with which a caller is taken to have changed, when looking for inlining. */
#define INLINING_RISK 0.05

/** A match's cost so far in the observation that is being added. */
struct running_cost {
	uint32_t observation;
	double cost;
};

/** One side's sums in the making. Each observation's costs must come together. */
struct summing {
	const struct cost_source *source;
	enum side side;
	struct cost_sums *costs;
	struct running_cost *running; ///< By match.
};

void cost_sums_deinit(struct cost_sums *costs)
{
	free(costs->of_match);
}

static void summing_deinit(struct summing *summing)
{
	free(summing->running);
}

static size_t row_count(const struct cost_source *source)
{
	return (size_t)source->matching->matches.count + 1;
}

/** From a weight in an observation to a cost. */
static double scale_of(const struct cost_source *source, enum side side, uint32_t index)
{
	struct observation observation = source->runs[side].observations.items[index - 1];
	double divisor = source->is_per_second ? observation.seconds : (double)observation.runs;
	return 1 / (divisor * source->unit_weight);
}

static void add_cost(struct summing *summing, uint32_t match, uint32_t observation,
		     struct cost added)
{
	struct run_sums *sums = &summing->costs->of_match[match].sums[summing->side];
	struct running_cost *running = &summing->running[match];
	if (running->observation != observation)
		*running = (struct running_cost){ .observation = observation };
	double cost = (double)added.weight * scale_of(summing->source, summing->side, observation);
	sums->cost += cost;
	// By how much the square of the observation's cost grows.
	sums->squares += cost * (2 * running->cost + cost);
	sums->sampling_variance += cost * cost / fmax(1, fabs((double)added.count));
	running->cost += cost;
}

/** @p owners is by stack: the match that its samples count for. */
static struct opa_error *sum_side(const struct cost_source *source, enum side side,
				  const uint32_t *owners, struct cost_sums *costs)
{
	const struct view *view = source->matching->views[side];
	const struct side_runs *runs = &source->runs[side];
	AUTO(summing_deinit) struct summing summing = { source, side, .costs = costs };
	TRY(ALLOCATE(summing.running, row_count(source)));
	for (size_t i = 0; i < row_count(source); i++)
		costs->of_match[i].sums[side] = (struct run_sums){ 0 };
	for (size_t i = 0; i < runs->samples.count; i++) {
		const struct opa_sample *sample =
			&opa_samples(view->profile)[runs->samples.items[i]];
		uint32_t observation = runs->observation_of_sample[runs->samples.items[i]];
		add_cost(&summing, 0, observation, view_cost(view, sample));
		add_cost(&summing, owners[sample->stack], observation, view_cost(view, sample));
	}
	const struct run_sums *total = &costs->of_match[0].sums[side];
	costs->designs[side] = (struct side_design){
		.runs = runs->observations.count,
		.sample_weight = total->cost > 0 ? total->sampling_variance / total->cost : 0,
	};
	return NULL;
}

/** For each stack of each side, the matches that its samples may count for. */
struct owners {
	uint32_t *leaves[SIDE_COUNT];
	/** The nearest caller that both sides have, if the leaf may be inlined into it; or 0. */
	uint32_t *hosts[SIDE_COUNT];
};

static void owners_deinit(struct owners *owners)
{
	for (enum side side = 0; side < SIDE_COUNT; side++) {
		free(owners->leaves[side]);
		free(owners->hosts[side]);
	}
}

static struct opa_error *find_owners(const struct matching *matching, enum side side,
				     struct owners *owners)
{
	const struct opa_profile *profile = matching->views[side]->profile;
	const struct opa_stack *stacks = opa_stacks(profile);
	size_t count = (size_t)opa_count(profile, OPA_STACKS) + 1;
	TRY(ALLOCATE(owners->leaves[side], count));
	TRY(ALLOCATE(owners->hosts[side], count));
	uint32_t *leaves = owners->leaves[side], *hosts = owners->hosts[side];
	enum side other = other_side(side);
	for (opa_index i = 0; i < count; i++) {
		opa_index parent = stacks[i].parent;
		leaves[i] = matching_at(matching, side, stacks[i].location);
		if (!parent || matching_row(matching, leaves[i])->sides[other].function ||
		    opa_locations(profile)[stacks[i].location].image !=
			    opa_locations(profile)[stacks[parent].location].image)
			continue;
		const struct match_side *caller =
			&matching_row(matching, leaves[parent])->sides[other];
		// Where there are lines, they would have shown it.
		if (!caller->has_lines)
			hosts[i] = caller->function ? leaves[parent] : hosts[parent];
	}
	return NULL;
}

/** Gives by match the change that it would gain from the callees that only one side has. */
static struct opa_error *sum_callees(const struct cost_source *source, const struct owners *owners,
				     double **ret)
{
	TRY(ALLOCATE(*ret, row_count(source)));
	for (enum side side = 0; side < SIDE_COUNT; side++) {
		const struct view *view = source->matching->views[side];
		const struct side_runs *runs = &source->runs[side];
		double share = (side == SIDE_NEW ? 1 : -1) / (double)runs->observations.count;
		for (size_t i = 0; i < runs->samples.count; i++) {
			opa_index index = runs->samples.items[i];
			const struct opa_sample *sample = &opa_samples(view->profile)[index];
			(*ret)[owners->hosts[side][sample->stack]] +=
				share * (double)view_cost(view, sample).weight *
				scale_of(source, side, runs->observation_of_sample[index]);
		}
	}
	return NULL;
}

/**
 * Without lines, inlining shows as a function that only one side has, and an opposite change in
 * its caller. Such a caller gets the function's cost, so that the two cancel. A function that is
 * really new leaves its caller as it was, and keeps its own row.
 */
static struct opa_error *undo_inlining(const struct cost_source *source, struct owners *owners,
				       struct cost_sums *costs)
{
	AUTO_FREE double *of_callees = NULL;
	AUTO_FREE bool *takes_callees = NULL;
	TRY(sum_callees(source, owners, &of_callees));
	TRY(ALLOCATE(takes_callees, row_count(source)));
	for (size_t i = 1; i < row_count(source); i++) {
		if (of_callees[i] == 0)
			continue;
		struct change change =
			change_estimate(costs->of_match[i].sums, costs->designs, INLINING_RISK);
		takes_callees[i] = change_is_beyond_noise(&change) &&
				   fabs(change.amount + of_callees[i]) < fabs(change.amount);
	}
	for (enum side side = 0; side < SIDE_COUNT; side++) {
		const struct opa_profile *profile = source->matching->views[side]->profile;
		for (opa_index i = 1; i <= opa_count(profile, OPA_STACKS); i++) {
			if (!takes_callees[owners->hosts[side][i]])
				continue;
			costs->of_match[owners->leaves[side][i]].is_given_to_callers = true;
			owners->leaves[side][i] = owners->hosts[side][i];
		}
		TRY(sum_side(source, side, owners->leaves[side], costs));
	}
	return NULL;
}

struct opa_error *costs_sum_own(const struct cost_source *source, struct cost_sums *ret)
{
	AUTO(owners_deinit) struct owners owners = { 0 };
	TRY(ALLOCATE(ret->of_match, row_count(source)));
	for (enum side side = 0; side < SIDE_COUNT; side++) {
		TRY(find_owners(source->matching, side, &owners));
		TRY(sum_side(source, side, owners.leaves[side], ret));
	}
	return undo_inlining(source, &owners, ret);
}

static struct opa_error *enter_step(void *context, const struct walk_step *caller,
				    struct walk_step *step)
{
	const struct summing *summing = context;
	uint32_t match = matching_of_frame(summing->source->matching, summing->side, step->location,
					   step->frame);
	step->key = summing->costs->of_match[match].is_given_to_callers ? 0 : match;
	return NULL;
}

static struct opa_error *count_step(void *context, const struct walk_step *caller,
				    const struct walk_step *step)
{
	add_cost(context, step->key, step->group, step->total);
	return NULL;
}

struct opa_error *costs_sum_inclusive(const struct cost_source *source, const struct cost_sums *own,
				      struct cost_sums *ret)
{
	TRY(ALLOCATE(ret->of_match, row_count(source)));
	ret->of_match[0] = own->of_match[0];
	for (size_t i = 1; i < row_count(source); i++)
		ret->of_match[i].is_given_to_callers = own->of_match[i].is_given_to_callers;
	for (enum side side = 0; side < SIDE_COUNT; side++) {
		ret->designs[side] = own->designs[side];
		AUTO(summing_deinit) struct summing summing = { source, side, .costs = ret };
		TRY(ALLOCATE(summing.running, row_count(source)));
		struct stack_visitor visitor = { .groups = source->runs[side].observation_of_sample,
						 .inlines = true,
						 .enter = enter_step,
						 .count = count_step,
						 .context = &summing };
		TRY(view_walk_stacks(source->matching->views[side], &visitor));
	}
	return NULL;
}
