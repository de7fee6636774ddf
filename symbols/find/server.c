#include "symbols/find/server.h"

#include "config.h"

#include <dlfcn.h>

/** Loaded on demand: with libcurl, it takes longer to load than most reports take to run. */
#define LIBRARY "libdebuginfod.so.1"

typedef struct debuginfod_client *begin_function(void);
typedef void end_function(struct debuginfod_client *client);
typedef int find_function(struct debuginfod_client *client, const void *id, int size, char **ret);
typedef int find_source_function(struct debuginfod_client *client, const void *id, int size,
				 const char *path, char **ret);

static void hang_up(struct server *server)
{
	if (server->client)
		((end_function *)dlsym(server->library, "debuginfod_end"))(TAKE(server->client));
}

void server_deinit(struct server *server)
{
	// The library stays loaded, since libcurl cannot be unloaded safely.
	hang_up(server);
}

static struct opa_error *start(struct server *server, struct notices *notices)
{
	const char *urls = getenv("DEBUGINFOD_URLS");
	if (server->started || !urls || !urls[strspn(urls, " ")])
		return NULL;
	server->started = true;
#ifdef STATIC_PROGRAMS
	return notices_warn(notices, "DEBUGINFOD_URLS is set, but a static program cannot use it");
#endif
	server->library = dlopen(LIBRARY, RTLD_NOW);
	if (!server->library)
		return notices_warn(notices, "DEBUGINFOD_URLS is set, but has no effect: %s",
				    dlerror());
	server->client = ((begin_function *)dlsym(server->library, "debuginfod_begin"))();
	return server->client ? NULL : error_no_memory();
}

/** @p result is a descriptor, or a negated errno. */
static struct opa_error *conclude(struct server *server, int result, struct notices *notices)
{
	close_guard(&result);
	if (result >= 0 || result == -ENOENT)
		return NULL;
	// The user's limits are on each file, and the next may be within them.
	if (result == -EFBIG || result == -ETIME)
		return notices_warn(notices, "a file was not fetched from DEBUGINFOD_URLS: it %s",
				    result == -EFBIG ? "is larger than DEBUGINFOD_MAXSIZE"
						     : "took longer than DEBUGINFOD_MAXTIME");
	hang_up(server);
	return notices_warn(notices, "cannot use the servers in DEBUGINFOD_URLS: %s",
			    strerror(-result));
}

struct opa_error *server_fetch(struct server *server, enum server_request request,
			       struct opa_bytes build_id, struct notices *notices, char **ret)
{
	*ret = NULL;
	TRY(start(server, notices));
	if (!server->client || !build_id.size)
		return NULL;
	find_function *find =
		dlsym(server->library, request == SERVER_BINARY ? "debuginfod_find_executable"
								: "debuginfod_find_debuginfo");
	return conclude(server, find(server->client, build_id.data, (int)build_id.size, ret),
			notices);
}

struct opa_error *server_fetch_source(struct server *server, struct opa_bytes build_id,
				      const char *path, struct notices *notices, char **ret)
{
	*ret = NULL;
	TRY(start(server, notices));
	if (!server->client || !build_id.size || path[0] != '/')
		return NULL;
	find_source_function *find = dlsym(server->library, "debuginfod_find_source");
	return conclude(server, find(server->client, build_id.data, (int)build_id.size, path, ret),
			notices);
}
