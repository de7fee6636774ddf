/*
 * The top-level fields of a pprof file, gzipped or bare, one at a time. Only the current field is
 * held inflated, so memory does not follow the number of samples.
 */
#ifndef IMPORT_PPROF_FIELDS_H
#define IMPORT_PPROF_FIELDS_H

#include "common/cursor.h"
#include "common/inflation.h"
#include "common/vector.h"
#include "format/protobuf.h"
#include "spec/pprof.pb-c.h"

#include <zlib.h>

/** Zero it, then init it. */
struct pprof_fields {
	struct cursor file;
	size_t file_size;
	uint64_t stored_size;
	bool is_gzip;
	z_stream inflater;
	bool between_members;
	char_vector inflated;
	struct cursor ahead;
	struct arena arena;
	uint64_t offset; ///< Of the next field, in the inflated bytes.
	struct inflation bytes, records, tables;
	const char *fault; ///< Why the fields ended early, or may be wrong; or NULL.
};

struct pprof_field {
	struct opa_bytes bytes; ///< With its tag. Empty after the last.
	uint64_t number;
};

enum {
	PPROF_SAMPLE_FIELD = 2
};

/** @p file is borrowed. The limits on inflation count no more than @p stored_size of its bytes. */
struct opa_error *pprof_fields_init(struct pprof_fields *fields, struct opa_bytes file,
				    uint64_t stored_size);
void pprof_fields_deinit(struct pprof_fields *fields);

/** The field lasts until the next call. Fails if the file inflates too far. */
struct opa_error *pprof_fields_next(struct pprof_fields *fields, struct pprof_field *ret);

/** Gives a profile that holds only @p field, until the next call; or NULL, if that is damaged. */
struct opa_error *pprof_fields_unpack(struct pprof_fields *fields, const struct pprof_field *field,
				      const Pprof__Profile **ret);

/** Whether a file that begins with @p start is a pprof file, which has no magic number. */
bool pprof_starts_here(struct opa_bytes start);

#endif
