/* Summing any number of profiles into one. See docs/merge.md. */
#ifndef MERGE_MERGE_H
#define MERGE_MERGE_H

#include "input/inputs.h"
#include "merge/staging.h"

struct merge_options {
	unsigned keep;	 ///< Bits of enum merge_keep.
	bool keep_going; ///< An input that cannot be read counts as damage, and adds nothing.
	unsigned threads;
	struct file_search search;
};

struct merge;

/** Everything is borrowed. */
struct opa_error *merge_create(const struct merge_options *options, const struct inputs *inputs,
			       struct notices *notices, struct merge **ret);
void merge_destroy(struct merge *merge);
DEFINE_GUARD(merge)

/** Optional: reads the inputs, and leaves out those whose data others hold. */
struct opa_error *merge_skip_duplicates(struct merge *merge);

/** The path of each input that is left, in turn; then NULL. */
const char *merge_input(const struct merge *merge, size_t index);

/**
 * Reads and sums the inputs. The same data twice is an error. Gives how many could be read, not
 * counting results of merges in which none could.
 */
struct opa_error *merge_sum(struct merge *merge, size_t *ret);

/** Writes the sum, once, as one segment whose bytes follow from its content. */
struct opa_error *merge_write(struct merge *merge, int fd, const char *name);

#endif
