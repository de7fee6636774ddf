/*
 * What archives of a later release hold that this one does not understand, on its way into a new
 * archive. Rewriting renumbers and sums rows, so only a block that is marked as safe to copy can be
 * kept. For anything else there is a warning, and the new archive has a caveat.
 */
#ifndef INPUT_LATER_CONTENT_H
#define INPUT_LATER_CONTENT_H

#include "import/importer.h"

/** Zeroed means none. */
struct later_content {
	struct string_pool blocks; ///< Each with its prefix.
	struct string_pool losers; ///< The names of the inputs that had something else.
};

void later_content_deinit(struct later_content *later);

struct opa_error *later_content_add(struct later_content *later,
				    const struct archive_details *archive, const char *name);

/** Warns of what cannot be kept, and gives @p profile the caveat. */
struct opa_error *later_content_report(const struct later_content *later,
				       struct opa_profile *profile, struct notices *notices);

/** Writes each of the blocks once, in an order that follows from their bytes. */
struct opa_error *later_content_write(const struct later_content *later, struct opa_writer *writer);

#endif
