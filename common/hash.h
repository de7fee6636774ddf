/* Hashes that are the same on every machine, since most of them are stored in files. */
#ifndef COMMON_HASH_H
#define COMMON_HASH_H

#include "common/bytes.h"
#include "common/error.h"

#include <endian.h>

/** XXH32 with seed 0. */
uint32_t hash_checksum(struct opa_bytes bytes);

/** XXH3-128 with seed 0, most significant byte first. */
struct fingerprint {
	char bytes[16];
};

struct fingerprint hash_fingerprint(struct opa_bytes bytes);

static inline struct opa_bytes fingerprint_bytes(const struct fingerprint *fingerprint)
{
	return bytes_at(fingerprint->bytes, sizeof(fingerprint->bytes));
}

/** Its first 8 bytes, least significant first: for hashes that are added up or listed. */
static inline uint64_t fingerprint_number(struct fingerprint fingerprint)
{
	uint64_t number;
	memcpy(&number, fingerprint.bytes, sizeof(number));
	return le64toh(number);
}

#define HASH_LINK_SIZE 512U

/**
 * The fingerprint of a chain with up to HASH_LINK_SIZE more bytes. An empty chain's is zero. Links
 * that continue the same chain are told apart by at least 64 bits, and any others by 128.
 */
struct fingerprint hash_link(struct fingerprint chain, struct opa_bytes bytes);

/** Makes the fingerprint of bytes that arrive in pieces. */
struct hasher;

struct opa_error *hasher_create(struct hasher **ret);
void hasher_destroy(struct hasher *hasher);
DEFINE_GUARD(hasher)

void hasher_add(struct hasher *hasher, struct opa_bytes bytes);
/** Adds up to @p size bytes of a regular file. The file position does not move. */
struct opa_error *hasher_add_file(struct hasher *hasher, int fd, const char *name, uint64_t offset,
				  uint64_t size);
struct fingerprint hasher_result(const struct hasher *hasher);

/** The fingerprint of the whole of a regular file. The file position does not move. */
struct opa_error *hash_file(int fd, const char *name, struct fingerprint *ret);

#endif
