/* Playing a recording's records to the tracker, in order of time and each under its event. */
#ifndef IMPORT_PERF_REPLAY_H
#define IMPORT_PERF_REPLAY_H

#include "import/importer.h"
#include "import/perf/recording.h"

struct replay;

/** Both are borrowed. No row is added before records have been released. */
struct opa_error *replay_create(struct perf_data *recording, const struct import_target *target,
				struct replay **ret);
void replay_destroy(struct replay *replay);
DEFINE_GUARD(replay)

/** Takes a whole record of any type, and raises *latest to its time. */
struct opa_error *replay_take(struct replay *replay, struct opa_bytes record, uint64_t *latest);

/** Releases the records up to @p time, for a recording that marks no rounds. */
struct opa_error *replay_release(struct replay *replay, uint64_t time);

/** Releases the rest, names the sampled addresses, and warns of what was passed over. */
struct opa_error *replay_finish(struct replay *replay);

#endif
