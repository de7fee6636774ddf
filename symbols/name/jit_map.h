/* A JIT compiler's map: lines of START SIZE NAME, in hexadecimal and in the order of writing. */
#ifndef SYMBOLS_NAME_JIT_MAP_H
#define SYMBOLS_NAME_JIT_MAP_H

#include "common/notices.h"
#include "format/model.h"

/** A run-time address that was sampled, in an image whose addresses are absolute. */
struct jit_address {
	uint64_t address;
	opa_index image;
};

typedef VECTOR(struct jit_address) jit_address_vector;

/**
 * Adds the symbols of @p addresses, which it sorts, from the map in @p fd. A map has no times, so
 * where entries overlap the later wins and is marked as ambiguous. Bad lines get one warning.
 */
struct opa_error *jit_map_name(int fd, const char *name, jit_address_vector *addresses,
			       struct opa_profile *profile, struct notices *notices);

/** Returns false if @p line is not of that form. */
bool jit_map_parse_line(struct opa_bytes line, uint64_t *start, uint64_t *size,
			struct opa_bytes *name);

#endif
