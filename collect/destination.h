/* The file that a recording goes to. An earlier one is not touched until the new one has begun. */
#ifndef COLLECT_DESTINATION_H
#define COLLECT_DESTINATION_H

#include "collect/compaction.h"
#include "common/notices.h"
#include "common/output.h"

struct destination_options {
	const char *path;	 ///< "-" for standard output; NULL for the session's current.opa.
	const char *session_dir; ///< NULL for the default.
	bool append;
};

struct destination {
	int fd; ///< Locked, and positioned where the new segment starts.
	const char *name;
	bool is_named_file; ///< It is no pipe, device or standard output, so its name is its path.
	struct finished_file file; ///< Without its path. Its status is set when it is closed.

	struct output *output;	///< NULL when appending.
	const char *new_folder; ///< To remove if the recording never begins, or NULL.
	char *current;
	char *previous;
	off_t appended_at; ///< Where to cut the file back to if the recording never begins, or -1.
};

struct opa_error *destination_create(const struct destination_options *options,
				     struct notices *notices, struct destination **ret);

/** Without destination_publish(), leaves things as they were. */
void destination_destroy(struct destination *destination);
DEFINE_GUARD(destination)

/** Gives the file its name, and a session's last recording the name previous.opa. */
struct opa_error *destination_publish(struct destination *destination);

struct opa_error *destination_close(struct destination *destination);

#endif
