/* A stack as pprof's packed location ids. Moving to a nearby stack encodes only what differs. */
#ifndef CONVERT_EXPORT_PPROF_PATH_H
#define CONVERT_EXPORT_PPROF_PATH_H

#include "common/vector.h"
#include "format/model.h"

struct pprof_path_step {
	opa_index stack;
	uint32_t size; ///< Of the ids from the root to here.
};

/** Set the first member and zero the rest. */
struct pprof_path {
	const struct opa_profile *profile;

	/** Those that the path has passed through. A location's id is its place here, from 1. */
	u32_vector locations;
	u32_vector id_of_location;
	VECTOR(struct pprof_path_step) steps;
	u32_vector pending;
	char_vector ids; ///< Filled from the end, since the leaf comes first.
};

void pprof_path_deinit(struct pprof_path *path);

/** The bytes last until the next call. */
struct opa_error *pprof_path_move(struct pprof_path *path, opa_index stack, struct opa_bytes *ret);

#endif
