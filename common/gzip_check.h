/*
 * Verifying gzip's checksums, which libarchive reads past.
 *
 * A file is a series of members, each of which ends with the CRC and the size of its content.
 * libarchive does not tell where members end, so the eight bytes before anything that looks like a
 * member's start are noted as a possible trailer. A real one has a size that ends in the block
 * which was being inflated when it was passed.
 */
#ifndef COMMON_GZIP_CHECK_H
#define COMMON_GZIP_CHECK_H

#include "common/bytes.h"
#include "common/vector.h"

struct gzip_trailer {
	uint64_t end; ///< Its offset in the file.
	uint32_t crc;
	uint32_t size;
};

/** Zeroed means at the start of a file. */
struct gzip_check {
	char_vector window; ///< The last bytes of the file that have been seen.
	uint64_t window_offset;
	VECTOR(struct gzip_trailer) trailers;
	size_t passed;	    ///< So many of the trailers have been dealt with.
	uint32_t crc, size; ///< Of the current member so far.
	bool failed;
};

void gzip_check_deinit(struct gzip_check *check);

/** Takes the file's next bytes, before they are inflated. */
struct opa_error *gzip_check_packed(struct gzip_check *check, struct opa_bytes piece);

/** Takes the next inflated bytes, which the file's first @p stored bytes have given. */
void gzip_check_inflated(struct gzip_check *check, struct opa_bytes block, uint64_t stored);

/** Whether all was sound, once the last member has ended after @p stored bytes. */
bool gzip_check_passed(const struct gzip_check *check, uint64_t stored);

#endif
