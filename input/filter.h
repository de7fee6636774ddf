/* A selection's tests, for an input that has a profile of its own, as those of a merge do. */
#ifndef INPUT_FILTER_H
#define INPUT_FILTER_H

#include "input/load.h"
#include "input/selection.h"

struct input_filter;

/**
 * Changes @p target so that its sink gets only chosen samples. @p selection is borrowed, may serve
 * several threads at once, and must have a test, but none of stacks.
 */
struct opa_error *input_filter_create(const struct selection *selection,
				      struct import_target *target, struct input_filter **ret);
void input_filter_destroy(struct input_filter *filter);

/** Once the input is loaded: judges what had to wait, and makes its parts say what is left. */
struct opa_error *input_filter_finish(struct input_filter *filter, const struct loaded_input *input,
				      struct notices *notices);

#endif
