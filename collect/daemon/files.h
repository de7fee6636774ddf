/* The archives of a daemon's session folder: the current one, saved ones and rotated ones. */
#ifndef COLLECT_DAEMON_FILES_H
#define COLLECT_DAEMON_FILES_H

#include "common/error.h"

/** The path for a session called @p name, which must not exist yet. The caller frees it. */
struct opa_error *files_saved_path(const char *folder, const char *name, char **ret);

/** Renames the current archive to @p keep_as, or with NULL removes it. Nothing may be writing it.
 */
struct opa_error *files_set_aside(const char *folder, const char *keep_as);

/** A new path under FOLDER/rotated, which sorts after those before it. The caller frees it. */
struct opa_error *files_rotated_path(const char *folder, char **ret);

/** Removes the oldest rotated archives until the rest take no more than @p bytes. */
struct opa_error *files_prune(const char *folder, uint64_t bytes);

#endif
