/* Passing records between two processes of one program, through a stream. */
#ifndef COLLECT_SOURCE_RECORD_PIPE_H
#define COLLECT_SOURCE_RECORD_PIPE_H

#include "collect/source/sampler.h"

/** Appends a record, with all the bytes that it borrows. */
struct opa_error *record_pack(const struct record *record, char_vector *stream);

/** Delivers the whole records at the front of @p stream, and removes them. */
struct opa_error *record_unpack_all(char_vector *stream, struct record_sink sink);

#endif
