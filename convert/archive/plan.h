/* An archive that is a folder: the files that belong in it, and copying them there. */
#ifndef CONVERT_ARCHIVE_PLAN_H
#define CONVERT_ARCHIVE_PLAN_H

#include "input/file_plan.h"
#include "input/rewrite.h"

/** Adds each image's binary, at its own path, and its debug files. */
struct opa_error *plan_binaries(struct plan *plan, const struct rewrite *rewrite);

struct opa_error *plan_sources(struct plan *plan, const struct rewrite *rewrite);

/**
 * Copies the files into @p folder, with their times, and never writes outside it. A new folder
 * appears whole or not at all. If the plan has no sessions, @p rewrite is written there too.
 */
struct opa_error *plan_write_tree(const struct plan *plan, const struct selection *inputs,
				  struct rewrite *rewrite, const char *folder);

#endif
