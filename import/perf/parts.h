/* The files that hold a recording's records: one, or in a directory one more for each buffer. */
#ifndef IMPORT_PERF_PARTS_H
#define IMPORT_PERF_PARTS_H

#include "import/perf/header.h"
#include "import/perf/replay.h"

/** Set the first member and zero the rest. */
struct parts {
	struct perf_data *recording;
	VECTOR(struct part *) list;
};

void parts_deinit(struct parts *parts);

/** Borrows @p input, which began at @p records' offset and is at its first record. */
struct opa_error *parts_add_input(struct parts *parts, struct input *input, struct section records);

/** Adds data.0, data.1 and so on, and makes them part of the recording's id. */
struct opa_error *parts_add_folder(struct parts *parts, const char *folder);

/** Reads them side by side to their ends, and finishes @p replay. */
struct opa_error *parts_replay(struct parts *parts, struct replay *replay);

#endif
