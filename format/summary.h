/*
 * What the end of a segment says of its hosts and dates. It lets a reader pass over a file that
 * cannot hold what is asked for, at the cost of one small read. See "Summaries" in spec/format.md.
 */
#ifndef FORMAT_SUMMARY_H
#define FORMAT_SUMMARY_H

#include "common/intern.h"
#include "format/block_decoder.h"

/** What a writer has seen of its segment's dates. Zeroed means nothing. */
struct summary_builder {
	bool has_undated;
	int64_t first_date; ///< 0 before the first.
	int64_t last_date;
	struct intern parts; ///< With their durations so far.
};

void summary_builder_deinit(struct summary_builder *builder);

/** Notes the profile's measurements. Call it at each flush, before they are cleared. */
struct opa_error *summary_builder_add(struct summary_builder *builder,
				      const struct opa_profile *profile);

/** Sets the hosts and dates of @p end, which then borrows from @p arena and the profile. */
struct opa_error *summary_builder_finish(const struct summary_builder *builder,
					 const struct opa_profile *profile, struct arena *arena,
					 Oparchive__End *end);

/**
 * Reads the end block that stops at byte *position of a file, and moves that to the start of the
 * segment. *ret lasts until @p decoder is used again. It is NULL if no sound end with a summary is
 * there, whatever the cause: reading the file from its start will tell.
 */
struct opa_error *summary_read_before(struct block_decoder *decoder, int fd, uint64_t *position,
				      const Oparchive__End **ret);

#endif
