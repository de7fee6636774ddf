/*
 * Finds the symbolic link through which a running program was started.
 *
 * The kernel reports the file at the end of the link, and the first 15 bytes of the link's name as
 * the process's name. A script or a renaming gives such a name too, so a path counts only if it is
 * seen to lead to the program's file.
 */
#ifndef COLLECT_LIVE_ALIASES_H
#define COLLECT_LIVE_ALIASES_H

#include "common/intern.h"
#include "track/image_finder.h"

/** Zeroed, but for the command. */
struct live_aliases {
	const char *command; ///< The path that the recording itself has run, or NULL.

	struct string_pool texts;
	struct intern known; ///< For processes that end before they can be asked.
};

void live_aliases_deinit(struct live_aliases *live);

/** The finder borrows @p live. */
struct alias_finder live_aliases_finder(struct live_aliases *live);

#endif
