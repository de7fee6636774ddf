/* Finding an OProfile session, and the files in it. */
#ifndef IMPORT_OPROFILE_SESSION_H
#define IMPORT_OPROFILE_SESSION_H

#include "common/arena.h"
#include "common/vector.h"
#include "import/oprofile/sample_name.h"

/** Where an oparchive tree keeps its session directory, and where opcontrol recorded. */
#define OPROFILE_SYSTEM_DIR "/var/lib/oprofile"

struct session_file {
	const char *path;     ///< Starts with the session's `samples`.
	const char *relative; ///< The rest of it, from {root} or {kern} on.
	struct sample_name name;
};

typedef VECTOR(struct session_file) session_file_vector;

/** Every string lasts as long as the session. Files are sorted by path, folder by folder. */
struct oprofile_session {
	const char *samples;   ///< DIRECTORY/samples/NAME.
	const char *directory; ///< Holds `abi` and samples/operf.log, if they exist.
	const char *tree;      ///< The oparchive tree that was named, or NULL.
	session_file_vector sample_files;
	session_file_vector jit_objects; ///< The .jo files. These and the strays have no `name`.
	session_file_vector strays;	 ///< Other files among the sample files.
	struct arena arena;
};

/** Whether @p path is a session directory, a samples/NAME directory or an oparchive tree. */
bool oprofile_is_session(const char *path);

/**
 * Lists the session at @p path, which may also be one sample file in its place. @p ret must be
 * zeroed, and needs deinit even after a failure.
 */
struct opa_error *oprofile_session_list(const char *path, struct oprofile_session *ret);
void oprofile_session_deinit(struct oprofile_session *session);

#endif
