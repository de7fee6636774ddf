/* One gzip stream, deflated in pieces on several threads. The bytes depend only on the input. */
#ifndef CONVERT_EXPORT_GZIP_WRITER_H
#define CONVERT_EXPORT_GZIP_WRITER_H

#include "common/task.h"
#include "common/vector.h"

#include <stdio.h>

struct gzip_piece {
	struct task task;
	char_vector plain;
	char_vector deflated;
	uint32_t checksum;
	bool is_last;
};

/** Set the first member and zero the rest. */
struct gzip_writer {
	FILE *out;

	char_vector waiting; ///< Append to this, then call gzip_writer_advance().
	struct gzip_piece pieces[3];
	size_t started;
	uint32_t checksum;
	uint32_t size; ///< Modulo 2^32, as the format has it.
};

void gzip_writer_deinit(struct gzip_writer *writer);

/** Takes what is waiting, if that is enough for a piece. */
struct opa_error *gzip_writer_advance(struct gzip_writer *writer);

struct opa_error *gzip_writer_finish(struct gzip_writer *writer);

#endif
