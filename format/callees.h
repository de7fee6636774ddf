/*
 * The locations of a block's stacks, each coded by what its caller has called before. See
 * "Locations of stacks" in spec/format.md. What is learnt lasts for one block, so that the loss of
 * another does not spoil it.
 */
#ifndef FORMAT_CALLEES_H
#define FORMAT_CALLEES_H

#include "common/arena.h"
#include "format/model.h"
#include "spec/archive.pb-c.h"

/** Builds the columns in @p arena. @p message has its `first` and `rows` already. */
struct opa_error *callees_encode(struct arena *arena, const struct opa_stack *stacks,
				 Oparchive__Stacks *message);

/** Sets the location of each of @p stacks, whose parents must precede them. Gives the greatest. */
struct opa_error *callees_decode(const Oparchive__Stacks *message, struct opa_stack *stacks,
				 opa_index *ret);

#endif
