/* Stacks for samples whose place in the code cannot be known, which say why. */
#ifndef TRACK_PLACEHOLDER_H
#define TRACK_PLACEHOLDER_H

#include "format/model.h"

/** Adds a stack of one frame. Its function and its image are both called @p name: "[no stack]". */
struct opa_error *placeholder_add_stack(struct opa_profile *profile, const char *name,
					opa_index *ret);

#endif
