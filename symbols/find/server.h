/* Asking the debuginfod servers that the user named in DEBUGINFOD_URLS. Zeroed means not yet. */
#ifndef SYMBOLS_FIND_SERVER_H
#define SYMBOLS_FIND_SERVER_H

#include "common/bytes.h"
#include "common/notices.h"

struct server {
	bool started;
	void *library;
	struct debuginfod_client *client; ///< NULL if there is no server, or it does not answer.
};

void server_deinit(struct server *server);

enum server_request {
	SERVER_BINARY,
	SERVER_DEBUG_FILE,
};

/**
 * Gives the path of a local copy, for the caller to check and to free(); or NULL. Without
 * DEBUGINFOD_URLS it does nothing. A server that fails is a warning, and is not asked again.
 */
struct opa_error *server_fetch(struct server *server, enum server_request request,
			       struct opa_bytes build_id, struct notices *notices, char **ret);

/** Likewise for a source file of the binary with @p build_id. */
struct opa_error *server_fetch_source(struct server *server, struct opa_bytes build_id,
				      const char *path, struct notices *notices, char **ret);

#endif
