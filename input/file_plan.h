/* The files that belong with a recording: where each is, and where it goes in a folder. */
#ifndef INPUT_FILE_PLAN_H
#define INPUT_FILE_PLAN_H

#include "input/selection.h"

struct planned_file {
	const char *from;
	const char *to; ///< Counts from the folder, and may come from the recording: trust nothing.
};

/** Zeroed means empty. */
struct plan {
	VECTOR(struct planned_file) files;
	struct string_pool strings;
	struct string_pool destinations;
	VECTOR(const char *) sessions; ///< Where the folders of OProfile's sessions go.
};

void plan_deinit(struct plan *plan);

/** Adds a file, unless another is going to the same place. */
struct opa_error *plan_add(struct plan *plan, const char *from, const char *to_format, ...)
	PRINTF_LIKE(3);

// session_plan.c

/** Whether every input is an OProfile session, whose files can be copied as they are. */
bool plan_has_only_sessions(const struct selection *selection);

/** Adds the chosen sample files, and the rest of their sessions. */
struct opa_error *plan_sessions(struct plan *plan, struct selection *selection);

/** Gives a sample file under @p root that the plan would leave beside its own, to free(); or NULL.
 */
struct opa_error *plan_find_leftover(const struct plan *plan, const char *root, char **ret);

#endif
