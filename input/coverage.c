#include "input/coverage.h"

#include <math.h>
#include <sys/param.h>

void coverage_deinit(struct coverage *coverage)
{
	free(coverage->by_location.items);
	free(coverage->cut_of_stack.items);
}

/** A stack's parent comes before it, so one pass brings each root's cut down to its leaves. */
static struct opa_error *follow_new_stacks(struct coverage *coverage,
					   const struct opa_profile *profile)
{
	char_vector *cuts = &coverage->cut_of_stack;
	size_t first = cuts->count;
	TRY(vector_resize(cuts, (size_t)opa_count(profile, OPA_STACKS) + 1));
	for (size_t i = first; i < cuts->count; i++) {
		const struct opa_stack *stack = &opa_stacks(profile)[i];
		cuts->items[i] = cuts->items[stack->parent];
		if (stack->cut)
			cuts->items[i] = (char)MIN(stack->cut, (uint32_t)CUT_OF_LATER_RELEASE);
		coverage->has_callers |= stack->parent != 0;
	}
	return NULL;
}

struct opa_error *coverage_add(struct coverage *coverage, const struct opa_profile *profile,
			       const struct opa_sample *sample)
{
	opa_index leaf = opa_stacks(profile)[sample->stack].location;
	if (leaf >= coverage->by_location.count)
		TRY(vector_resize(&coverage->by_location, (size_t)leaf + 1));
	const struct opa_event *event = &opa_events(profile)[sample->event];
	bool has_count = event->count_name || !event->weight_name;
	double samples = fabs((double)(has_count ? sample->count : sample->weight));
	coverage->by_location.items[leaf] += samples;
	coverage->total += samples;
	coverage->has_counts |= has_count;
	if (!coverage->follows_stacks)
		return NULL;
	if (sample->stack >= coverage->cut_of_stack.count)
		TRY(follow_new_stacks(coverage, profile));
	coverage->by_cut[(size_t)coverage->cut_of_stack.items[sample->stack]] += samples;
	return NULL;
}
