/*
 * The image finder of an import. Nothing on this machine gives a name to a recording's addresses
 * unless its identity matches, or the user has vouched for it.
 */
#ifndef IMPORT_PERF_IMAGES_H
#define IMPORT_PERF_IMAGES_H

#include "import/importer.h"
#include "import/perf/recording.h"
#include "track/image_finder.h"

struct images;

/** @p recording and @p target are borrowed. */
struct opa_error *images_create(struct perf_data *recording, const struct import_target *target,
				opa_index run, struct images **ret);
void images_destroy(struct images *images);
DEFINE_GUARD(images)

struct image_set *images_set(const struct images *images);
struct jit *images_jit(struct images *images);
struct image_finder images_finder(struct images *images);

/** Adds the symbols of the sampled addresses. */
struct opa_error *images_finish(struct images *images);

#endif
