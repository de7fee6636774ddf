/* An image's code and a source file's text: from the profile's attachments, or else from files. */
#ifndef SYMBOLS_DEBUG_CONTENTS_H
#define SYMBOLS_DEBUG_CONTENTS_H

#include "common/ranges.h"
#include "symbols/find/finder.h"

struct contents;

/** Everything is borrowed. A view has attachments only if its options asked for them. */
struct opa_error *contents_create(const struct opa_profile *profile, struct file_search *search,
				  struct notices *notices, struct contents **ret);
void contents_destroy(struct contents *contents);
DEFINE_GUARD(contents)

/** Lasts until the next call of contents_code(). */
struct code {
	struct opa_bytes bytes; ///< Empty if the code is not to be had; short if its segment ends.
	/**
	 * The bytes, divided at ARM's markers, in order and by the image's addresses. A value is
	 * 'a' (ARM), 't' (Thumb), 'x' (AArch64), 'd' (data), or 0 if nothing says.
	 */
	range_vector stretches;
};

/** The code at some of an image's addresses, such as a symbol's start and size. */
struct opa_error *contents_code(struct contents *contents, opa_index image, uint64_t start,
				uint64_t size, const struct code **ret);

/** Lasts until the next call of contents_source(). */
struct source_text {
	struct opa_bytes bytes;
	const char *path; ///< Of the file on this machine, or NULL if there is none.
	int64_t mtime;
	bool is_archived; ///< The bytes and the mtime are the attachment's.
	bool differs;	  ///< The file on this machine is not the archived one.
};

/**
 * The source file that the profile calls @p file; NULL if it is not to be had. Looks in the
 * attachments; at @p elsewhere, unless that is NULL; under the tree, under the root and at the
 * plain path; and last, for @p image (which may be 0), on the user's debuginfod servers.
 */
struct opa_error *contents_source(struct contents *contents, opa_text file, opa_index image,
				  const char *elsewhere, const struct source_text **ret);

/** Line 1 is item 0. They have no line ends. */
typedef VECTOR(struct opa_bytes) source_line_vector;

/** Appends the lines of @p text, which they borrow from. */
struct opa_error *source_split_lines(struct opa_bytes text, source_line_vector *ret);

#endif
