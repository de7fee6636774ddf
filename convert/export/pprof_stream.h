/*
 * A gzipped pprof file, written in pieces. Protobuf messages that follow one another read as one
 * with all their fields, so the whole profile is never in memory.
 */
#ifndef CONVERT_EXPORT_PPROF_STREAM_H
#define CONVERT_EXPORT_PPROF_STREAM_H

#include "common/intern.h"
#include "convert/export/gzip_writer.h"
#include "format/column.h"
#include "format/model.h"
#include "spec/pprof.pb-c.h"

/** Sets an optional field, unless it is to be 0. */
#define PPROF_SET(message, field, value) ((message).has_##field = ((message).field = (value)) != 0)

/** Set gzip.out and zero the rest. */
struct pprof_stream {
	struct gzip_writer gzip;
	struct string_pool strings;
};

void pprof_stream_deinit(struct pprof_stream *stream);

/** Gives the index of a string, which must be valid UTF-8. */
struct opa_error *pprof_string(struct pprof_stream *stream, const char *string, int64_t *ret);

/** Gives the index of one of a profile's texts, escaped. */
struct opa_error *pprof_text(struct pprof_stream *stream, const struct opa_profile *profile,
			     opa_text text, int64_t *ret);

struct opa_error *pprof_put(struct pprof_stream *stream, const Pprof__Profile *piece);

/** Writes one element of a repeated field of the profile. */
#define pprof_put_one(stream, field, message)                                                      \
	({                                                                                         \
		__auto_type element_ = (message);                                                  \
		Pprof__Profile piece_ = PPROF__PROFILE__INIT;                                      \
		piece_.n_##field = 1;                                                              \
		piece_.field = &element_;                                                          \
		pprof_put(stream, &piece_);                                                        \
	})

/** A sample's fields, packed already: protobuf-c took most of an export's time over them. */
struct pprof_sample {
	struct opa_bytes location_ids;
	struct opa_bytes values;
	struct opa_bytes labels; ///< A Sample with nothing else.
};

struct opa_error *pprof_put_sample(struct pprof_stream *stream, const struct pprof_sample *sample);

/** Writes the strings, and ends the compressed stream. */
struct opa_error *pprof_stream_finish(struct pprof_stream *stream);

#endif
