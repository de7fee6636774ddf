/* stack: and stack-exclude:, which can be judged only once every location has its names. */
#ifndef INPUT_STACK_FILTER_H
#define INPUT_STACK_FILTER_H

#include "input/judge.h"

#define STACK_TESTS (TEST_OF(OPA_PROPERTY_IN_STACK) | TEST_OF(OPA_PROPERTY_NOT_IN_STACK))

/** Zeroed means that it is not prepared. */
struct stack_filter {
	unsigned tests;
	uint8_t *marks; ///< By stack.
};

void stack_filter_deinit(struct stack_filter *filter);

/** Finds the stacks that have the functions, and tells @p record which locations those are. */
struct opa_error *stack_filter_prepare(struct stack_filter *filter,
				       const struct selection *selection,
				       const struct import_target *target,
				       struct selection_record *record);

/** A verdict that whole stacks could have changed has FACT_CALLERS, even if nothing failed. */
struct verdict stack_filter_judge(const struct stack_filter *filter,
				  const struct opa_profile *profile,
				  const struct opa_sample *sample);

#endif
