/* Summing any number of profiles into one. See docs/merge.md. */
#ifndef MERGE_MERGE_H
#define MERGE_MERGE_H

#include "input/reader.h"
#include "input/rewrite.h"
#include "merge/summing.h"

struct merge_options {
	unsigned keep;	 ///< Bits of enum merge_keep.
	bool keep_going; ///< An input that cannot be read counts as damage, and adds nothing.
	unsigned threads;
	struct file_search search;
	const struct selection *selection; ///< Optional; as for input_filter_create().
};

struct merge {
	unsigned keep;
	const struct selection *selection;
	struct input_reader *reader; ///< For the caller to skip duplicates with, before the sum.
	struct rewrite result;	     ///< For the caller to write, after it.
	/** How many inputs could be read, not counting results of merges in which none could. */
	size_t summed;
};

/** @p merge must be zeroed and stay where it is, and needs deinit even after a failure. */
struct opa_error *merge_init(struct merge *merge, struct merge_options *options,
			     const struct inputs *inputs, struct notices *notices);
void merge_deinit(struct merge *merge);

/** Reads and sums the inputs. The same data twice is an error. */
struct opa_error *merge_sum(struct merge *merge);

#endif
