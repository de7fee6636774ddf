/*
 * A segment's locations, when callers are skipped. Many are only ever callers, so they wait here
 * and go into the profile once a measurement refers to them. Until then a location, and a stack
 * that ends in it, is known by its place here, counting from 1.
 */
#ifndef FORMAT_LEAF_LOCATIONS_H
#define FORMAT_LEAF_LOCATIONS_H

#include "common/sort.h"
#include "format/schema.h"

/** Zeroed means empty. */
struct leaf_locations {
	VECTOR(struct opa_location) rows; ///< Their references are numbered as in the profile.
	u32_vector indexes;		  ///< By place: the number in the profile, or 0 so far.
	keyed_vector wanted;
};

void leaf_locations_deinit(struct leaf_locations *locations);

/** Adds the locations whose places @p slice refers to, and renumbers those references. */
struct opa_error *leaf_locations_resolve(struct leaf_locations *locations,
					 struct opa_profile *profile,
					 const struct row_slice *slice);

#endif
