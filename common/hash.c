#include "common/hash.h"

#include <sys/param.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

struct hasher {
	XXH3_state_t state;
};

uint32_t hash_checksum(struct opa_bytes bytes)
{
	return XXH32(bytes.data ?: "", bytes.size, 0);
}

static struct fingerprint canonical(XXH128_hash_t hash)
{
	XXH128_canonical_t digest;
	XXH128_canonicalFromHash(&digest, hash);
	struct fingerprint fingerprint;
	memcpy(fingerprint.bytes, digest.digest, sizeof(fingerprint.bytes));
	return fingerprint;
}

struct fingerprint hash_fingerprint(struct opa_bytes bytes)
{
	return canonical(XXH3_128bits(bytes.data, bytes.size));
}

__attribute__((flatten)) struct fingerprint hash_link(struct fingerprint chain,
						      struct opa_bytes bytes)
{
	// XXH3 is quicker for 64 bits of each such piece than for 128 bits of the whole.
	enum {
		PIECE_SIZE = 128
	};
	struct {
		struct fingerprint chain;
		uint64_t pieces[HASH_LINK_SIZE / PIECE_SIZE];
	} link = { .chain = chain };
	size_t whole = bytes.size / PIECE_SIZE, rest = bytes.size % PIECE_SIZE;
	for (size_t i = 0; i < whole; i++)
		link.pieces[i] = htole64(XXH3_64bits(bytes.data + i * PIECE_SIZE, PIECE_SIZE));
	if (rest)
		link.pieces[whole] = htole64(XXH3_64bits(bytes.data + whole * PIECE_SIZE, rest));
	return canonical(XXH3_128bits(&link, sizeof(link)));
}

struct opa_error *hasher_create(struct hasher **ret)
{
	struct hasher *hasher = aligned_alloc(_Alignof(struct hasher), sizeof(*hasher));
	if (!hasher)
		return error_no_memory();
	memset(hasher, 0, sizeof(*hasher));
	XXH3_128bits_reset(&hasher->state);
	*ret = hasher;
	return NULL;
}

void hasher_destroy(struct hasher *hasher)
{
	free(hasher);
}

void hasher_add(struct hasher *hasher, struct opa_bytes bytes)
{
	XXH3_128bits_update(&hasher->state, bytes.data, bytes.size);
}

struct opa_error *hasher_add_file(struct hasher *hasher, int fd, const char *name, uint64_t offset,
				  uint64_t size)
{
	char piece[64 * 1024];
	for (uint64_t done = 0; done < size;) {
		ssize_t got = pread(fd, piece, (size_t)MIN(sizeof(piece), size - done),
				    (off_t)(offset + done));
		if (got <= 0)
			return got ? error_system("cannot read %s", name) : NULL;
		hasher_add(hasher, bytes_at(piece, (size_t)got));
		done += (uint64_t)got;
	}
	return NULL;
}

struct fingerprint hasher_result(const struct hasher *hasher)
{
	return canonical(XXH3_128bits_digest(&hasher->state));
}

struct opa_error *hash_file(int fd, const char *name, struct fingerprint *ret)
{
	AUTO(hasher_guard) struct hasher *hasher = NULL;
	TRY(hasher_create(&hasher));
	TRY(hasher_add_file(hasher, fd, name, 0, UINT64_MAX));
	*ret = hasher_result(hasher);
	return NULL;
}
