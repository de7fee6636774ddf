/* The files that belong with a recording: where each is, and where it goes in a folder. */
#ifndef CONVERT_ARCHIVE_PLAN_H
#define CONVERT_ARCHIVE_PLAN_H

#include "convert/archive/recording.h"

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

/** Adds each image's binary, at its own path, and its debug files. */
struct opa_error *plan_binaries(struct plan *plan, const struct recording *recording);

struct opa_error *plan_sources(struct plan *plan, const struct recording *recording);

/** Whether every input is an OProfile session, whose files can be copied as they are. */
bool plan_has_only_sessions(const struct selection *selection);

/** Adds the chosen sample files, and the rest of their sessions. */
struct opa_error *plan_sessions(struct plan *plan, struct selection *selection);

/**
 * Copies the files into @p folder, with their times, and never writes outside it. A new folder
 * appears whole or not at all. If the plan has no sessions, @p recording is written there too.
 */
struct opa_error *plan_write_tree(const struct plan *plan, const struct selection *inputs,
				  struct recording *recording, const char *folder);

#endif
