#include "input/stack_filter.h"

#include "input/filter_rows.h"

/** The bits of a stack's mark. */
enum {
	HAS_WANTED = 1,
	HAS_UNWANTED = 2,
	IS_CUT = 4,
};

void stack_filter_deinit(struct stack_filter *filter)
{
	free(filter->marks);
}

static struct opa_error *mark_stacks(struct stack_filter *filter, const struct selection *selection,
				     const struct import_target *target, enum selection_tag tag,
				     uint64_t *digest)
{
	const struct opa_profile *profile = target->profile;
	if (!selection->tags[tag].count)
		return NULL;
	AUTO_FREE bool *matches = NULL;
	TRY(ALLOCATE(matches, (size_t)opa_count(profile, OPA_LOCATIONS) + 1));
	TRY(selection->find_functions(&selection->tags[tag], selection->name, target, matches));
	*digest = hash_locations(profile, matches);
	for (opa_index i = 1; i <= opa_count(profile, OPA_STACKS); i++)
		if (matches[opa_stacks(profile)[i].location])
			filter->marks[i] |= tag == TAG_STACK ? HAS_WANTED : HAS_UNWANTED;
	return NULL;
}

struct opa_error *stack_filter_prepare(struct stack_filter *filter,
				       const struct selection *selection,
				       const struct import_target *target,
				       struct selection_record *record)
{
	const struct opa_profile *profile = target->profile;
	filter->tests = record->tests & STACK_TESTS;
	TRY(ALLOCATE(filter->marks, (size_t)opa_count(profile, OPA_STACKS) + 1));
	TRY(mark_stacks(filter, selection, target, TAG_STACK, &record->wanted_locations));
	TRY(mark_stacks(filter, selection, target, TAG_STACK_EXCLUDE, &record->unwanted_locations));
	// A stack's parent comes before it.
	for (opa_index i = 1; i <= opa_count(profile, OPA_STACKS); i++) {
		const struct opa_stack *stack = &opa_stacks(profile)[i];
		filter->marks[i] |= filter->marks[stack->parent] | (stack->cut ? IS_CUT : 0);
	}
	return NULL;
}

struct verdict stack_filter_judge(const struct stack_filter *filter,
				  const struct opa_profile *profile,
				  const struct opa_sample *sample)
{
	uint8_t mark = filter->marks[sample->stack];
	unsigned failed = (mark & HAS_WANTED ? 0 : TEST_OF(OPA_PROPERTY_IN_STACK)) |
			  (mark & HAS_UNWANTED ? TEST_OF(OPA_PROPERTY_NOT_IN_STACK) : 0);
	// The samples of a merge have no run, and then the first one speaks for all.
	const struct opa_run *run =
		&opa_runs(profile)[sample->run ?: opa_count(profile, OPA_RUNS) > 0];
	bool is_flat =
		!opa_stacks(profile)[sample->stack].parent && run->stack_method == OPA_STACKS_NONE;
	bool is_settled =
		mark & HAS_UNWANTED ||
		(mark & HAS_WANTED && !(filter->tests & TEST_OF(OPA_PROPERTY_NOT_IN_STACK)));
	return (struct verdict){
		.failed = failed & filter->tests,
		.unknown = (mark & IS_CUT || is_flat) && !is_settled ? FACT(CALLERS) : 0,
	};
}
