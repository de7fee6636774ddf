/* Putting one measurement to the tests of a specification. input/stack_filter.h has the rest. */
#ifndef INPUT_JUDGE_H
#define INPUT_JUDGE_H

#include "format/alias_index.h"
#include "input/selection.h"

/** Zero it, but for the first two members. */
struct judge {
	struct selection *selection;
	const struct opa_profile *profile;

	char_vector image_verdicts;
	char_vector alias_verdicts;
	struct alias_index aliases;
	char_vector name_verdicts; ///< By text.
	bool input_is_damaged;
	unsigned hosts_together; ///< What host: makes of the current input's runs.
};

void judge_deinit(struct judge *judge);

/** The set of tests that the specification has. */
unsigned selection_tests(const struct selection *selection);

/** The set of facts that those tests go by. */
unsigned selection_needs(const struct selection *selection);

/** Call before judging those measurements of an input that lack facts. */
void judge_begin_input(struct judge *judge, const span_vector *spans, bool is_damaged);

struct verdict {
	unsigned failed;  ///< A set of tests.
	unsigned unknown; ///< If it failed only for lack of facts: the set of those.
};

/** Fails if a fact that would decide has been lost. @p callee is as for a measurement_judge. */
struct opa_error *judge_measurement(struct judge *judge, const struct measurement *measurement,
				    opa_index callee, struct verdict *ret);

/** Whether @p value matches an image, or a name that a program was started by. */
bool selection_names_any_image(const struct selection_value *value,
			       const struct opa_profile *profile);

#endif
