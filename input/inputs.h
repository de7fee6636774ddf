/* Turning operands, directories and lists of files into the profiles that they name. */
#ifndef INPUT_INPUTS_H
#define INPUT_INPUTS_H

#include "common/arena.h"
#include "common/notices.h"

/** Zeroed means none. */
struct inputs {
	VECTOR(const char *) paths; ///< Each for import_path().
	u32_vector found; ///< The places of those that a directory gave, and nobody named.
	struct arena storage;
	bool has_standard;
};

void inputs_deinit(struct inputs *inputs);

/** Takes out the paths that @p is_kept, which is by place, does not mark. */
void inputs_keep(struct inputs *inputs, const bool *is_kept);

/**
 * Adds a profile, or every profile under a directory that is not one itself, in order of name and
 * without hidden files. What cannot be read is added too, so that it fails in its turn.
 */
struct opa_error *inputs_add(struct inputs *inputs, const char *path, struct notices *notices);

struct opa_error *inputs_add_each(struct inputs *inputs, const char *const *paths, size_t count,
				  struct notices *notices);

/** Adds what the file @p list, or "-", names: one on each line, or each followed by a NUL. */
struct opa_error *inputs_add_listed(struct inputs *inputs, const char *list,
				    struct notices *notices);

/** Fails if writing to @p output_path would replace one of the inputs. */
struct opa_error *inputs_check_output(const struct inputs *inputs, const char *output_path);

#endif
