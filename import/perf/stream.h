/* The whole records of one file or pipe, with compressed ones unpacked and damage stepped over. */
#ifndef IMPORT_PERF_STREAM_H
#define IMPORT_PERF_STREAM_H

#include "common/inflation.h"
#include "common/input.h"
#include "import/perf/recording.h"

#include <zstd.h>

/** Set the first three members and zero the rest. */
struct record_stream {
	struct input *input; ///< Borrowed, and at the first record.
	uint64_t left;	     ///< Bytes of records, or UINT64_MAX for all that there are.
	const struct perf_data *recording;

	uint64_t payload; ///< Bytes that follow the last record, and are no record.

	// One zstd stream runs through all of the compressed records.
	ZSTD_DStream *zstd;
	ZSTD_inBuffer packed;
	uint64_t packed_size; ///< All that zstd has taken.
	struct inflation bytes, records;
	char_vector unpacked;
	size_t taken;
	bool may_unpack_more;
	bool in_block;
	bool cannot_unpack;

	uint64_t skipped;	///< Bytes that were in no whole record.
	uint64_t first_skipped; ///< The offset of the first.
	uint64_t message_size;	///< Bytes at the end that perf printed, and that are no damage.
};

void record_stream_deinit(struct record_stream *stream);

/**
 * Gives the next record, which lasts until the next call; or no bytes at the end. One of tracing
 * data comes with the data that follows it.
 */
struct opa_error *record_stream_next(struct record_stream *stream, struct opa_bytes *ret);

/** Warns of whatever was stepped over. @p base is the offset at which the input began. */
struct opa_error *record_stream_report(const struct record_stream *stream, uint64_t base,
				       struct notices *notices);

#endif
