/* The start of a perf.data file, and in the file form the sections that it points to. */
#ifndef IMPORT_PERF_HEADER_H
#define IMPORT_PERF_HEADER_H

#include "import/perf/recording.h"

/** The magic and the header's size, which is all that the pipe form has. */
#define PIPE_HEADER_SIZE 16

struct section {
	uint64_t offset;
	uint64_t size;
};

bool header_has_magic(struct opa_bytes start);

/** Sets the recording's byte order from its first bytes, and tells which form it has. */
struct opa_error *header_read_start(struct perf_data *recording, struct opa_bytes start,
				    bool *is_pipe);

/**
 * Reads the events and the features of the file form, from a file of @p size bytes, and gives the
 * place of its records. A file that is unfinished or cut short gets a notice of damage.
 */
struct opa_error *header_read_file(struct perf_data *recording, int fd, uint64_t size,
				   struct section *ret);

#endif
