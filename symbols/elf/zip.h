/*
 * The members of a zip file that can be mapped: those stored without compression, as an APK's
 * libraries are. What matters here is where a member lies, which archive libraries do not tell.
 */
#ifndef SYMBOLS_ELF_ZIP_H
#define SYMBOLS_ELF_ZIP_H

#include "common/arena.h"

/** Stands between the path of a zip file and the name of a member. */
#define ZIP_SEPARATOR "!/"

struct zip_member {
	struct opa_bytes name; ///< In the caller's arena.
	uint64_t offset;       ///< Of its content, in the zip file.
	uint64_t size;	       ///< 0 if there is no such member, or the file is no zip.
};

struct opa_error *zip_member_named(int fd, struct opa_bytes name, struct arena *arena,
				   struct zip_member *ret);

/** Finds the member whose content holds the byte at @p offset. */
struct opa_error *zip_member_at(int fd, uint64_t offset, struct arena *arena,
				struct zip_member *ret);

#endif
